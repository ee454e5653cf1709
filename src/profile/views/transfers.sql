-- Data moved to, from and within devices
-- text: count, bytes, device_s, dispatch_s, direction
-- flags: device_exact
-- overview: 21
-- only-if: SELECT 1 FROM device_work UNION ALL SELECT 1 FROM task_graph
WITH imported AS MATERIALIZED (SELECT * FROM _task_graphs WHERE NOT recorded),
     parts (direction, count, bytes, device_s, exact, dispatch_s, host_s) AS (
         SELECT detail, count, bytes, total_s, timed = count, dispatch_s, host_s FROM device_work WHERE kind = 'transfer'
         UNION ALL
         SELECT 'to_device', copies_in, copy_in_bytes, copy_in_s, 1, NULL, NULL FROM imported
         UNION ALL
         SELECT 'from_device', copies_out, copy_out_bytes, copy_out_s, 1, NULL, NULL FROM imported)
SELECT direction, sum(count) AS count, sum(bytes) AS bytes, sum(device_s) AS device_s, min(exact) AS device_exact,
       sum(dispatch_s) AS dispatch_s, sum(host_s) AS host_s
FROM parts
WHERE count > 0 OR bytes > 0 OR device_s > 0
GROUP BY direction
ORDER BY direction DESC
