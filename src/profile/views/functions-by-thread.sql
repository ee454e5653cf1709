-- What probes saw of each function in each thread
-- text: pid, tid, calls, total_s, self_s, mean_s, p99_s, name, module
-- spare: p99_s, mean_s, module
-- flags: calls_exact, total_exact, self_exact, mean_exact, median_exact, p99_exact
SELECT process.pid, thread.tid, thread.name AS thread, f.name, f.module, calls, calls_exact, calls_low, calls_high,
       total_s, probe_total_exact AS total_exact, self_s, probe_self_exact AS self_exact,
       timed_calls, mean_s, time_exact AS mean_exact, min_s, median_s, p99_s, max_s,
       time_exact AS median_exact, time_exact AS p99_exact
FROM _probe_totals JOIN _function_names f USING (function)
JOIN thread ON thread.id = owner JOIN process ON process.id = thread.process
WHERE scope = 'thread'
ORDER BY self_s DESC, calls_low DESC, owner
