-- The view `elapsed` by thread. Quotas are a whole run's, so `ready` includes `throttled`.
WITH waits AS MATERIALIZED (
         SELECT thread, iif(idle, 'idle', kind) AS state, total(certain_s + estimated_s) AS seconds FROM _wait_rows GROUP BY 1, 2),
     kernel AS MATERIALIZED (
         SELECT thread, total(self_us) / 1e6 AS kernel_s FROM sample_stack
         WHERE stack IN (SELECT stack.id FROM stack JOIN function ON function.id = function WHERE name = '[kernel]')
         GROUP BY thread),
     states (state, thread, seconds) AS (
         SELECT 'running', thread, on_cpu_s - coalesce(kernel_s, 0) FROM thread_time LEFT JOIN kernel USING (thread)
         UNION ALL SELECT 'in the kernel', thread, kernel_s FROM kernel
         UNION ALL SELECT state, thread, seconds FROM waits
         UNION ALL SELECT 'ready', thread, ready_s FROM thread_time
         UNION ALL SELECT 'not seen', thread, blocked_s - total(seconds) FROM thread_time LEFT JOIN waits USING (thread) GROUP BY thread)
SELECT state, 'thread' AS grain, thread AS owner, seconds, 0 AS seconds_exact FROM states WHERE seconds > 0
