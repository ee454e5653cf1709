-- Compilation of device code, by program or task and stage
-- text: count, seconds, stage, name
WITH parts (name, stage, count, seconds, graph) AS (
    SELECT name, detail, count, total_s, NULL FROM device_work WHERE kind = 'build'
    UNION ALL
    SELECT coalesce(task.name, task_graph.name), stage, count, seconds, task_graph.name
    FROM task_build JOIN task_graph ON task_graph.id = task_build.graph LEFT JOIN task ON task.id = task_build.task
    WHERE stage != 'driver' OR task_graph.id NOT IN (SELECT graph FROM _task_kernels))
SELECT name, stage, sum(seconds) AS seconds, sum(count) AS count, graph
FROM parts
GROUP BY name, stage, graph
ORDER BY seconds DESC, name
