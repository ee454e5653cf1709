-- The stack that each thread waited in over time
WITH threads AS MATERIALIZED (SELECT thread, origin_s FROM _timeline_threads)
SELECT thread, stack, CAST(round(1e6 * origin_s) + start_us AS INTEGER) AS start_us,
       CAST(length_us AS INTEGER) AS length_us,
       CAST(round(min(100.0 * blocked_us / length_us, 100)) AS INTEGER) AS blocked_pct
FROM wait_slice CROSS JOIN threads USING (thread)
WHERE length_us > 0
ORDER BY thread, wait_slice.start_us
