-- Device operations, host calls, regions and pauses. The host call began lead_ns before the start, and took call_ns.
WITH origins AS MATERIALIZED (SELECT id AS work, origin_s FROM device_work JOIN _run_origins USING (run))
SELECT work, queue, thread, frame, CAST(round(1e9 * (origin_s + start_s)) AS INTEGER) AS start_ns,
       CAST(round(1e9 * (origin_s + end_s)) - round(1e9 * (origin_s + start_s)) AS INTEGER) AS length_ns,
       CAST(round(1e9 * (start_s - call_s)) AS INTEGER) AS lead_ns,
       CAST(round(1e9 * (return_s - call_s)) AS INTEGER) AS call_ns,
       (SELECT name FROM device_buffer WHERE id = buffer) AS buffer, bytes, global_size || coalesce(' in groups of ' || local_size, '') AS work_items
FROM device_event CROSS JOIN origins USING (work)
WHERE end_s >= start_s
ORDER BY start_ns, length_ns DESC
