-- The sampled stack of each thread over time
WITH threads AS MATERIALIZED (SELECT thread, origin_s FROM _timeline_threads)
SELECT thread, stack, CAST(round(1e6 * (origin_s + start_s)) AS INTEGER) AS start_us,
       CAST(round(1e6 * (origin_s + end_s)) - round(1e6 * (origin_s + start_s)) AS INTEGER) AS length_us,
       CAST(round(100 * min(cpu_s / (end_s - start_s), 1)) AS INTEGER) AS running_pct
FROM sample_slice CROSS JOIN threads USING (thread)
WHERE end_s > start_s
ORDER BY thread, start_s
