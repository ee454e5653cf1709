-- Compilation of device code, by program or task and stage
-- text: count, seconds, stage, name
-- flags: seconds_exact
-- NVRTC tells no tool of its work, so its time comes from a probe if there was one, and else from the samples.
WITH nvrtc (count, seconds, exact) AS (
    SELECT sum(calls), sum(total_s), min(time_exact)
    FROM function CROSS JOIN probe_stat ON probe_stat.function = function.id WHERE name = 'nvrtcCompileProgram'
    UNION ALL
    SELECT NULL, sum(total_us) / 1e6, 0
    FROM function CROSS JOIN sample_function ON sample_function.function = function.id
    WHERE name = 'nvrtcCompileProgram'),
-- Likewise TornadoVM's compiler, unless its own log was imported.
graal (stage, method) AS (
    VALUES ('sketch', 'runtime.sketcher.TornadoSketcher.buildSketch'),
           ('graal', 'drivers.opencl.graal.compiler.OCLCompiler.compileSketchForDevice')),
parts (name, stage, count, seconds, exact, graph) AS (
    SELECT * FROM (SELECT '(NVRTC)', 'compile', *, NULL FROM nvrtc WHERE seconds > 0 LIMIT 1)
    UNION ALL
    SELECT '(TornadoVM)', stage, NULL, total_us / 1e6, 0, NULL
    FROM graal JOIN function ON name = 'uk.ac.manchester.tornado.' || method
    CROSS JOIN sample_function ON sample_function.function = function.id
    WHERE NOT EXISTS (SELECT 1 FROM task_build WHERE stage = 'graal')
    UNION ALL
    SELECT name, detail, count, total_s, 1, NULL FROM device_work WHERE kind = 'build'
    UNION ALL
    SELECT coalesce(task.name, task_graph.name), stage, count, seconds, 1, task_graph.name
    FROM task_build JOIN task_graph ON task_graph.id = task_build.graph LEFT JOIN task ON task.id = task_build.task
    WHERE stage != 'driver' OR task_graph.id NOT IN (SELECT graph FROM _task_kernels))
SELECT name, stage, sum(seconds) AS seconds, min(exact) AS seconds_exact, sum(count) AS count, graph
FROM parts
GROUP BY name, stage, graph
ORDER BY seconds DESC, name
