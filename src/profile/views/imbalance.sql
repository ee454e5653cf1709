-- Each function's least, mean and greatest time over ranks
-- text: min_s, mean_s, max_s, imbalance_pct, slowest_rank, calls_min, calls_max, time_from, name, module
-- spare: calls_min, calls_max, time_from, module, min_s
-- flags: min_exact, mean_exact, max_exact, calls_min_exact, calls_max_exact
-- overview: 8
-- only-if: SELECT 1 FROM run WHERE rank NOT NULL UNION ALL SELECT 1 FROM process WHERE rank NOT NULL
-- compare: max_s
-- key: name, module
-- A rank that never ran the function counts as 0. All ranks' times come from one source: probes if they timed
-- it wherever it ran, and it is not too short for that; else samples.
WITH everyone AS MATERIALIZED (SELECT count(DISTINCT rank) AS n FROM _ranks),
     spread AS MATERIALIZED (
         SELECT function, n, count(*) AS ranks, count(*) = n AS is_everywhere, count(cpu_total_s) = n AS always_sampled,
                CASE WHEN count(total_s) = count(*)
                          AND (min(time_exact) OR sum(total_s) >= 1e-6 * sum(calls) OR NOT count(cpu_total_s))
                     THEN 'probes'
                     WHEN count(cpu_total_s) THEN 'samples' END AS time_from,
                min(time_exact) AS time_exact, count(calls) = count(*) AS is_counted, min(calls_exact) AS calls_exact,
                min(calls) AS calls_min, sum(calls) AS calls_sum, max(calls) AS calls_max,
                min(total_s) AS t_min, sum(total_s) AS t_sum, max(total_s) AS t_max, arg_max(total_s, rank) AS t_rank,
                min(self_s) AS s_min, sum(self_s) AS s_sum, max(self_s) AS s_max,
                min(cpu_total_s) AS ct_min, sum(cpu_total_s) AS ct_sum, max(cpu_total_s) AS ct_max,
                arg_max(cpu_total_s, rank) AS ct_rank,
                min(cpu_self_s) AS cs_min, sum(cpu_self_s) AS cs_sum, max(cpu_self_s) AS cs_max
         FROM everyone CROSS JOIN _rank_functions
         WHERE n > 1
         GROUP BY function),
     chosen AS (
         SELECT *, t_min * is_everywhere AS min_s, t_sum / n AS mean_s, t_max AS max_s, t_rank AS slowest_rank,
                s_min * is_everywhere AS self_min_s, s_sum / n AS self_mean_s, s_max AS self_max_s, time_exact AS exact
         FROM spread WHERE time_from = 'probes'
         UNION ALL
         SELECT *, ct_min * always_sampled, ct_sum / n, ct_max, ct_rank,
                cs_min * always_sampled, cs_sum / n, cs_max, 0
         FROM spread WHERE time_from IS NOT 'probes')
SELECT name, module, ranks, min_s, mean_s, max_s, 100 * (max_s / mean_s - 1) AS imbalance_pct, slowest_rank,
       self_min_s, self_mean_s, self_max_s,
       iif(is_counted, calls_min * is_everywhere, NULL) AS calls_min,
       iif(is_counted, 1.0 * calls_sum / n, NULL) AS calls_mean,
       iif(is_counted, calls_max, NULL) AS calls_max,
       time_from, exact AS min_exact, exact AS mean_exact, exact AS max_exact,
       calls_exact AS calls_min_exact, calls_exact AS calls_max_exact
FROM chosen JOIN _function_names USING (function)
ORDER BY max_s - mean_s DESC, calls_max - calls_mean DESC, name
