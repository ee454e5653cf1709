-- Calls and time by function
-- text: calls, total_s, self_s, mean_s, p99_s, name, module, not_probed
-- flags: calls_exact, total_exact, self_exact
-- overview: 1
WITH probed AS MATERIALIZED (SELECT * FROM _probe_totals WHERE scope = 'all'),
     refused AS MATERIALIZED (SELECT function, min(reason) AS reason FROM probe_refusal GROUP BY function)
SELECT name, module,
       iif(reason IS NULL, calls, NULL) AS calls,
       reason IS NULL AND calls_exact AS calls_exact,
       calls_low,
       iif(reason IS NULL, calls_high, NULL) AS calls_high,
       total_s, time_exact AS total_exact, self_s, time_exact AS self_exact,
       timed_calls, mean_s, min_s, median_s, p99_s, max_s,
       reason AS not_probed
FROM _function_names LEFT JOIN probed USING (function) LEFT JOIN refused USING (function)
WHERE calls_low IS NOT NULL OR reason IS NOT NULL
ORDER BY self_s DESC, calls_low DESC, name
