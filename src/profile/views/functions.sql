-- Calls and time by function
-- text: calls, total_s, self_s, inlined_s, mean_s, p99_s, name, defined_in, module, not_probed, withheld
-- spare: p99_s, inlined_s, mean_s, withheld, not_probed, module
-- flags: calls_exact, total_exact, self_exact, mean_exact, inlined_exact, median_exact, p99_exact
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
     doubts AS MATERIALIZED (SELECT * FROM _probe_doubts),
     sampled AS MATERIALIZED (SELECT * FROM _sample_totals),
     copies AS MATERIALIZED (SELECT * FROM _inlined_totals),
     -- A handful of samples says less than probes do. Time that none saw may be any function's.
     sampling AS MATERIALIZED (
         SELECT total(samples) > 0 AS has_any, total(samples) >= 20 AS has_enough,
                sum(sampled_s) / sum(samples) AS period_s,
                (SELECT total(self_s) FROM sampled JOIN _function_names USING (function) WHERE name = '[not sampled]') AS unseen_s
         FROM sample_run),
     joined AS (
         SELECT *, p.total_s AS probe_total_s, p.self_s AS probe_self_s,
                coalesce(s.total_s, 0.0) AS sample_total_s, coalesce(s.self_s, 0.0) AS sample_self_s,
                inlined_samples AND calls_low IS NULL AND s.total_s IS NULL AS is_only_inlined,
                samples_low(total_worth, s.total_s) AS cpu_low_s,
                samples_high(total_worth, s.total_s, period_s) + unseen_s AS cpu_high_s
         FROM sampling CROSS JOIN _function_names
         LEFT JOIN probed p USING (function) LEFT JOIN refused USING (function) LEFT JOIN sampled s USING (function)
         LEFT JOIN completed USING (function) LEFT JOIN doubts USING (function) LEFT JOIN copies USING (function)
         WHERE calls_low IS NOT NULL OR reason IS NOT NULL OR total_samples OR s.total_s OR inlined_samples),
     -- Probes time a sub-microsecond function well only if they time every call. If they do not, they may also
     -- have missed its rare slow calls: then the samples find more.
     chosen AS (
         SELECT *, has_enough AND NOT time_exact AND cpu_low_s > probe_total_s AS missed_slow_calls,
                CASE WHEN is_only_inlined THEN NULL
                     WHEN probe_total_s IS NULL OR all_low IS NOT NULL THEN iif(sample_total_s OR has_enough, 'samples', NULL)
                     WHEN has_enough AND NOT time_exact
                          AND (cpu_low_s > probe_total_s
                               OR probe_total_s < 1e-6 * calls AND (total_samples OR probe_total_s > 3 * period_s)) THEN 'samples'
                     ELSE 'probes' END AS total_from,
                -- What no sample saw is in the probes' self times, if those stand in.
                CASE WHEN is_only_inlined THEN NULL
                     -- An interpreter's own time goes to the functions that it runs.
                     WHEN total_samples AND NOT self_samples AND function NOT IN (SELECT function FROM stack) THEN NULL
                     WHEN has_enough OR (probe_self_s IS NULL AND sample_total_s
                                         AND (total_samples OR NOT EXISTS (SELECT 1 FROM probed WHERE self_s))) THEN 'samples'
                     WHEN probe_self_s IS NOT NULL AND all_low IS NULL THEN 'probes' END AS self_from,
                -- How far below and above the probes' total the truth may lie. Calls that were not timed can have
                -- taken all the CPU time that the samples allow, and all the time off the CPU.
                blur_s + thinning_s + coalesce(probe_total_s - summed_s, 0) / 2 AS below_s,
                iif(time_exact, blur_s,
                    max(iif(has_enough, min(cpu_high_s + idle_s, life_s), life_s) - coalesce(probe_total_s, probe_self_s, 0),
                        blur_s)) AS above_s
         FROM joined)
SELECT name, module,
       iif(reason IS NULL, iif(all_low IS NULL, calls, all_calls), NULL) AS calls,
       reason IS NULL AND all_low IS NULL AND calls_exact AS calls_exact,
       coalesce(all_low, calls_low) AS calls_low,
       iif(reason IS NULL, iif(all_low IS NULL, calls_high, all_high), NULL) AS calls_high,
       CASE total_from WHEN 'samples' THEN sample_total_s WHEN 'probes' THEN probe_total_s END AS total_s,
       total_from = 'probes' AND probe_total_exact AND reason IS NULL AND all_low IS NULL AS total_exact,
       CASE self_from WHEN 'samples' THEN sample_self_s WHEN 'probes' THEN probe_self_s END AS self_s,
       self_from = 'probes' AND probe_self_exact AS self_exact,
       timed_calls, iif(missed_slow_calls, NULL, mean_s) AS mean_s, time_exact AND reason IS NULL AND all_low IS NULL AS mean_exact,
       min_s, median_s, p99_s, max_s,
       CASE total_from WHEN 'samples' THEN cpu_low_s WHEN 'probes' THEN max(probe_total_s - below_s, 0.0) END AS total_low_s,
       CASE total_from WHEN 'samples' THEN cpu_high_s WHEN 'probes' THEN probe_total_s + above_s END AS total_high_s,
       CASE self_from WHEN 'samples' THEN samples_low(self_worth, sample_self_s)
                      WHEN 'probes' THEN iif(probe_self_exact, max(probe_self_s - below_s, 0.0), 0 * below_s) END AS self_low_s,
       CASE self_from WHEN 'samples' THEN samples_high(self_worth, sample_self_s, period_s) + unseen_s
                      WHEN 'probes' THEN iif(probe_self_exact, probe_self_s, coalesce(probe_total_s, probe_self_s)) + above_s END AS self_high_s,
       iif(missed_slow_calls, NULL, max(mean_s - below_s / calls_low, 0.0)) AS mean_low_s,
       iif(missed_slow_calls, NULL, mean_s + above_s / calls_low) AS mean_high_s,
       coalesce(reason, shortfall, iif(is_only_inlined, 'seen only where it was inlined', NULL)) AS not_probed, withheld,
       total_from, self_from, probe_total_s, probe_self_s,
       iif(has_any, sample_total_s, NULL) AS cpu_total_s, iif(has_any, sample_self_s, NULL) AS cpu_self_s,
       iif(has_any, coalesce(spinning_s, 0.0), NULL) AS spinning_s,
       iif(has_any, coalesce(total_samples, 0), NULL) AS total_samples,
       iif(has_any, coalesce(self_samples, 0), NULL) AS self_samples,
       iif(has_any, CASE total_from WHEN 'samples' THEN ' cpu ' WHEN 'probes' THEN ' wall' END, NULL) AS total_mark,
       iif(has_any, CASE self_from WHEN 'samples' THEN ' cpu ' WHEN 'probes' THEN ' wall' END, NULL) AS self_mark,
       (SELECT defined_in FROM namesake WHERE namesake.function = chosen.function) AS defined_in,
       inlined_s, 0 AS inlined_exact,
       time_exact AND reason IS NULL AND all_low IS NULL AS median_exact,
       time_exact AND reason IS NULL AND all_low IS NULL AS p99_exact
FROM chosen
-- A pattern such as `step` also matches an idle namesake in libc, which would only be mistaken for the one meant.
WHERE calls IS NOT 0 OR total_samples OR inlined_samples OR reason IS NOT NULL OR name NOT IN (SELECT name FROM chosen WHERE calls_low)
ORDER BY 9 DESC, 7 DESC, calls_low DESC, inlined_s DESC, name
