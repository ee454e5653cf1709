-- How long the calls of the functions that -f named took, over time
-- text: start_s, calls, p50_s, p99_s, max_s, name
-- flags: calls_exact, p50_exact, p99_exact, max_exact
-- Quantiles are those of a histogram with four buckets to each power of two.
SELECT name, module, rank, start_s, end_s, calls, calls = timed_calls AS calls_exact, timed_calls,
       histogram_quantile(histogram, 0.5) AS p50_s, 0 AS p50_exact,
       histogram_quantile(histogram, 0.99) AS p99_s, 0 AS p99_exact,
       max(histogram_quantile(histogram, 1), coalesce(slowest_s, 0)) AS max_s, 0 AS max_exact
FROM call_interval JOIN _function_names USING (function) JOIN run ON run.id = run
LEFT JOIN (SELECT within.run, within.function, within.start_s, max(seconds) AS slowest_s
           FROM slow_call CROSS JOIN thread ON thread.id = thread CROSS JOIN process ON process.id = process
           CROSS JOIN call_interval within ON within.run = process.run AND within.function = slow_call.function
           WHERE slow_call.start_s + seconds BETWEEN within.start_s AND within.end_s
           GROUP BY 1, 2, 3) USING (run, function, start_s)
GROUP BY run, function, start_s
ORDER BY name, function, run, start_s
