-- Each function's least, mean and greatest time over ranks
-- text: min_s, mean_s, max_s, imbalance_pct, slowest_rank, calls_min, calls_max, time_from, name, module
-- flags: min_exact, mean_exact, max_exact, calls_min_exact, calls_max_exact
-- overview: 8
-- compare: max_s
-- key: name, module
-- A rank that never ran the function counts as 0. All ranks' times come from one source: probes if they timed
-- it wherever it ran, and it is not too short for that; else samples.
WITH everyone AS MATERIALIZED (SELECT count(DISTINCT rank) AS ranks FROM _ranks),
     part AS MATERIALIZED (SELECT * FROM _rank_functions WHERE (SELECT ranks FROM everyone) > 1),
     origin AS MATERIALIZED (
         SELECT function,
                CASE WHEN count(total_s) = count(*)
                          AND (min(time_exact) OR sum(total_s) >= 1e-6 * sum(calls) OR NOT count(cpu_total_s))
                     THEN 'probes'
                     WHEN count(cpu_total_s) THEN 'samples' END AS time_from
         FROM part GROUP BY function),
     timed AS MATERIALIZED (
         SELECT function, rank, calls, calls_exact, time_from, time_from = 'probes' AND time_exact AS time_exact,
                CASE time_from WHEN 'probes' THEN total_s WHEN 'samples' THEN coalesce(cpu_total_s, 0.0) END AS total_s,
                CASE time_from WHEN 'probes' THEN self_s WHEN 'samples' THEN coalesce(cpu_self_s, 0.0) END AS self_s
         FROM part CROSS JOIN origin USING (function)),
     slowest AS MATERIALIZED (
         SELECT function, max(total_s), rank AS slowest_rank FROM timed WHERE total_s > 0 GROUP BY function),
     spread AS (
         SELECT function, time_from, count(*) AS ranks, min(time_exact) AS time_exact, min(calls_exact) AS calls_exact,
                min(total_s) * (count(*) = everyone.ranks) AS min_s,
                sum(total_s) / everyone.ranks AS mean_s,
                max(total_s) AS max_s,
                min(self_s) * (count(*) = everyone.ranks) AS self_min_s,
                sum(self_s) / everyone.ranks AS self_mean_s,
                max(self_s) AS self_max_s,
                iif(count(calls) = count(*), min(calls) * (count(*) = everyone.ranks), NULL) AS calls_min,
                iif(count(calls) = count(*), 1.0 * sum(calls) / everyone.ranks, NULL) AS calls_mean,
                iif(count(calls) = count(*), max(calls), NULL) AS calls_max
         FROM timed, everyone
         GROUP BY function)
SELECT name, module, ranks, min_s, mean_s, max_s, 100 * (max_s / mean_s - 1) AS imbalance_pct, slowest_rank,
       self_min_s, self_mean_s, self_max_s, calls_min, calls_mean, calls_max, time_from,
       time_exact AS min_exact, time_exact AS mean_exact, time_exact AS max_exact,
       calls_exact AS calls_min_exact, calls_exact AS calls_max_exact
FROM spread JOIN _function_names USING (function) LEFT JOIN slowest USING (function)
ORDER BY max_s - mean_s DESC, calls_max - calls_mean DESC, name
