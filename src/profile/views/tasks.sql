-- TornadoVM's tasks
-- text: launches, kernel_s, compile_s, power_w, energy_j, name, method, recorded_kernel
-- spare: recorded_kernel, power_w, method
-- flags: energy_j_exact
WITH builds AS MATERIALIZED (SELECT task, sum(seconds) AS seconds FROM task_build GROUP BY task),
     joined AS MATERIALIZED (SELECT task, min(kernel) AS kernel FROM _task_kernels GROUP BY task),
     shares AS MATERIALIZED (SELECT run, avg(share) AS share FROM _energy_shares WHERE device NOT NULL GROUP BY run)
SELECT task.name, task_graph.name AS graph, max(method) AS method, nullif(device, '') AS device,
       max(backend) AS backend,
       max(coalesce(sum(launches), 0), coalesce(sum(logged_launches), 0)) AS launches,
       sum(launches) AS timed_launches,
       sum(task.kernel_s) AS kernel_s, min(min_s) AS min_s, max(max_s) AS max_s,
       sum(builds.seconds) AS compile_s,
       sum(task.copy_in_bytes) AS copy_in_bytes, sum(task.copy_out_bytes) AS copy_out_bytes,
       avg(power_w) AS power_w, sum(energy_j * coalesce(share, 1)) AS energy_j, 0 AS energy_j_exact,
       avg(system_power_w) AS system_power_w, avg(system_voltage_v) AS system_voltage_v,
       min(joined.kernel) AS recorded_kernel
FROM task JOIN _counted_graphs task_graph ON task_graph.id = task.graph
LEFT JOIN builds ON builds.task = task.id
LEFT JOIN joined ON joined.task = task.id LEFT JOIN shares USING (run)
GROUP BY task.name, device
ORDER BY sum(task.kernel_s) DESC, 6 DESC, min(task.id)
