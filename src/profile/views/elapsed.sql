-- Where the threads' time went; shares leave out the time in which they waited for work
-- text: seconds, share_pct, state
-- flags: seconds_exact
WITH waits AS MATERIALIZED (
         SELECT iif(idle, 'idle', kind) AS state, total(certain_s + estimated_s) AS seconds FROM _wait_rows GROUP BY 1),
     clocks AS MATERIALIZED (
         SELECT max(total(on_cpu_s), (SELECT total(self_us) / 1e6 FROM sample_function)) AS cpu_s,
                total(ready_s) AS ready_s, total(blocked_s) AS blocked_s,
                (SELECT total(self_us) / 1e6 FROM sample_function JOIN _function_names USING (function)
                 WHERE module = '[kernel]') AS kernel_s,
                min((SELECT total(throttled_s) FROM wait_run), total(ready_s)) AS throttled_s
         FROM thread_time),
     states(position, state, seconds) AS MATERIALIZED (
         SELECT 1, 'running', cpu_s - kernel_s FROM clocks
         UNION ALL SELECT 2, 'in the kernel', kernel_s FROM clocks
         UNION ALL SELECT iif(state = 'idle', 7, 3), state, seconds FROM waits
         UNION ALL SELECT 4, 'ready', ready_s - throttled_s FROM clocks
         UNION ALL SELECT 5, 'throttled', throttled_s FROM clocks
         UNION ALL SELECT 6, 'not seen', blocked_s - (SELECT total(seconds) FROM waits) FROM clocks)
SELECT state, seconds, 0 AS seconds_exact,
       iif(state = 'idle', NULL, 100 * seconds / (SELECT total(seconds) FROM states WHERE state != 'idle' AND seconds > 0))
           AS share_pct
FROM states WHERE seconds > 0
ORDER BY position, seconds DESC
