-- The recorded kernel that a task ran as. TornadoVM names a kernel after the task's method, or on
-- PTX after the graph, the task and the method.
WITH recorded AS MATERIALIZED (SELECT DISTINCT name FROM device_work WHERE kind = 'kernel')
SELECT task.id AS task, task.graph, task.name AS task_name, recorded.name AS kernel
FROM task JOIN recorded
WHERE recorded.name IN (task.kernel, task.name)
   OR instr(lower(recorded.name), lower(replace(task.name, '.', '_') || '_' || task.kernel)) = 1
