-- The functions that -f asked for, by their total time
-- text: calls, total_s, mean_s, median_s, p99_s, name, module
-- spare: median_s, p99_s, module
-- flags: calls_exact, total_exact, mean_exact, median_exact, p99_exact
-- overview: 2
-- only-if: SELECT 1 FROM probe_pattern
SELECT name, module, calls, calls_exact, calls_low, calls_high, total_s, probe_total_exact AS total_exact,
       mean_s, time_exact AS mean_exact, min_s, median_s, p99_s, max_s,
       time_exact AS median_exact, time_exact AS p99_exact
FROM _probe_totals JOIN _function_names USING (function)
WHERE (SELECT count(*) FROM probe_pattern) AND scope = 'all' AND calls_low > 0
  AND function IN (SELECT function FROM probe_stat JOIN thread ON thread.id = thread JOIN process ON process.id = process
                   WHERE run IN (SELECT run FROM probe_pattern))
ORDER BY total_s DESC, calls_low DESC, name
