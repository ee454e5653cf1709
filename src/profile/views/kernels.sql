-- Kernels that ran on a device, and imported tasks
-- text: launches, device_s, mean_s, dispatch_s, energy_j, name, device
-- spare: dispatch_s, mean_s
-- flags: device_exact, energy_j_exact
-- overview: 20
-- only-if: SELECT 1 FROM device_work UNION ALL SELECT 1 FROM task_graph
WITH joined AS MATERIALIZED (SELECT kernel, group_concat(DISTINCT task_name) AS tasks FROM _task_kernels GROUP BY kernel)
SELECT work.name, device.name AS device, sum(count) AS launches,
       sum(total_s) AS device_s, sum(timed) = sum(count) AS device_exact, sum(timed) AS timed_launches,
       sum(total_s) / sum(timed) AS mean_s, min(min_s) AS min_s, max(max_s) AS max_s,
       sum(dispatch_s) AS dispatch_s, sum(host_s) AS host_s,
       sum(energy_j * coalesce(share, 1)) AS energy_j, 0 AS energy_j_exact,
       NULL AS graph, NULL AS method, tasks
FROM device_work work LEFT JOIN device ON device.id = work.device LEFT JOIN joined ON joined.kernel = work.name
LEFT JOIN _energy_shares shares ON shares.device = work.device
WHERE kind = 'kernel'
GROUP BY work.name, device.name
UNION ALL
SELECT name, device, launches, kernel_s, timed_launches IS launches, coalesce(timed_launches, 0),
       kernel_s / timed_launches, min_s, max_s, NULL, NULL, energy_j, 0, graph, method, name
FROM view_tasks
WHERE recorded_kernel IS NULL AND launches > 0
ORDER BY device_s DESC, launches DESC, 1
