-- Calls and time by function
-- text: calls, total_s, self_s, mean_s, p99_s, name, module, not_probed
-- spare: p99_s, mean_s, not_probed, module
-- flags: calls_exact, total_exact, self_exact
-- overview: 1
-- Without likely(), SQLite expects a few rows here and joins them by scanning, which is quadratic.
WITH probed AS MATERIALIZED (SELECT * FROM _probe_totals WHERE likely(scope = 'all')),
     refused AS MATERIALIZED (SELECT function, min(reason) AS reason FROM probe_refusal GROUP BY function),
     completed AS MATERIALIZED (
         SELECT function, iif(count(calls) = count(*), sum(calls), NULL) AS all_calls, sum(calls_low) AS all_low,
                iif(count(calls) = count(*), sum(calls_high), NULL) AS all_high, min(reason) AS shortfall
         FROM (SELECT function, calls, calls_low, calls_high, reason FROM probe_total
               UNION ALL
               SELECT function, calls, calls_low, calls_high, NULL
               FROM probe_stat JOIN thread ON thread.id = thread JOIN process ON process.id = process
               WHERE function IN (SELECT function FROM probe_total)
                 AND NOT EXISTS (SELECT 1 FROM probe_total t WHERE t.run = process.run AND t.function = probe_stat.function))
         GROUP BY function),
     sampled AS MATERIALIZED (SELECT * FROM _sample_totals),
     -- A handful of samples says less than probes do.
     sampling AS MATERIALIZED (
         SELECT total(samples) > 0 AS has_any, total(samples) >= 20 AS has_enough,
                sum(sampled_s) / sum(samples) AS period_s
         FROM sample_run),
     -- Probes time a sub-microsecond function well only if they time every call.
     chosen AS (
         SELECT *, p.total_s AS probe_total_s, p.self_s AS probe_self_s,
                s.total_s AS sample_total_s, s.self_s AS sample_self_s,
                CASE WHEN p.total_s IS NULL OR all_low IS NOT NULL THEN iif(total_samples OR has_enough, 'samples', NULL)
                     WHEN has_enough AND NOT time_exact AND mean_s < 1e-6
                          AND (total_samples OR p.total_s > 3 * period_s) THEN 'samples'
                     ELSE 'probes' END AS total_from,
                CASE WHEN has_enough OR (p.self_s IS NULL AND total_samples) THEN 'samples'
                     WHEN p.self_s IS NOT NULL AND all_low IS NULL THEN 'probes' END AS self_from
         FROM sampling CROSS JOIN _function_names
         LEFT JOIN probed p USING (function) LEFT JOIN refused USING (function) LEFT JOIN sampled s USING (function)
         LEFT JOIN completed USING (function)
         WHERE calls_low IS NOT NULL OR reason IS NOT NULL OR total_samples)
SELECT name, module,
       iif(reason IS NULL, iif(all_low IS NULL, calls, all_calls), NULL) AS calls,
       reason IS NULL AND all_low IS NULL AND calls_exact AS calls_exact,
       coalesce(all_low, calls_low) AS calls_low,
       iif(reason IS NULL, iif(all_low IS NULL, calls_high, all_high), NULL) AS calls_high,
       CASE total_from WHEN 'samples' THEN coalesce(sample_total_s, 0.0) WHEN 'probes' THEN probe_total_s END AS total_s,
       total_from = 'probes' AND time_exact AS total_exact,
       CASE self_from WHEN 'samples' THEN coalesce(sample_self_s, 0.0) WHEN 'probes' THEN probe_self_s END AS self_s,
       self_from = 'probes' AND probe_self_exact AS self_exact,
       timed_calls, mean_s, min_s, median_s, p99_s, max_s,
       coalesce(reason, shortfall) AS not_probed,
       total_from, self_from, probe_total_s, probe_self_s,
       iif(has_any, coalesce(sample_total_s, 0.0), NULL) AS cpu_total_s,
       iif(has_any, coalesce(spinning_s, 0.0), NULL) AS spinning_s,
       iif(has_any, coalesce(total_samples, 0), NULL) AS total_samples,
       iif(has_any, coalesce(self_samples, 0), NULL) AS self_samples,
       iif(has_any, CASE total_from WHEN 'samples' THEN ' cpu ' WHEN 'probes' THEN ' wall' END, NULL) AS total_mark,
       iif(has_any, CASE self_from WHEN 'samples' THEN ' cpu ' WHEN 'probes' THEN ' wall' END, NULL) AS self_mark
FROM chosen
-- A pattern such as `step` also matches an idle namesake in libc, which would only be mistaken for the one meant.
WHERE calls IS NOT 0 OR total_samples OR reason IS NOT NULL OR name NOT IN (SELECT name FROM chosen WHERE calls_low)
ORDER BY 9 DESC, 7 DESC, calls_low DESC, name
