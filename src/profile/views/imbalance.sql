-- Each function's least, mean and greatest time over ranks
-- text: min_s, mean_s, max_s, imbalance_pct, slowest_rank, calls_min, calls_max, name, module
-- flags: min_exact, mean_exact, max_exact, calls_min_exact, calls_max_exact
-- overview: 8
-- A rank that never ran the function counts as 0. One that ran it without a figure is left out.
WITH everyone AS MATERIALIZED (SELECT count(DISTINCT rank) AS ranks FROM _ranks),
     part AS MATERIALIZED (SELECT * FROM _rank_functions WHERE (SELECT ranks FROM everyone) > 1),
     slowest AS MATERIALIZED (
         SELECT function, max(total_s) AS max_s, rank AS slowest_rank FROM part WHERE total_s > 0 GROUP BY function),
     spread AS (
         SELECT function, count(*) AS ranks, min(time_exact) AS time_exact, min(calls_exact) AS calls_exact,
                min(total_s) * (count(*) = everyone.ranks) AS min_s,
                sum(total_s) / (everyone.ranks - count(*) + count(total_s)) AS mean_s,
                max(total_s) AS max_s,
                min(self_s) * (count(*) = everyone.ranks) AS self_min_s,
                sum(self_s) / (everyone.ranks - count(*) + count(self_s)) AS self_mean_s,
                max(self_s) AS self_max_s,
                min(calls) * (count(*) = everyone.ranks) AS calls_min,
                1.0 * sum(calls) / (everyone.ranks - count(*) + count(calls)) AS calls_mean,
                max(calls) AS calls_max
         FROM part, everyone
         GROUP BY function)
SELECT name, module, ranks, min_s, mean_s, spread.max_s, 100 * (spread.max_s / mean_s - 1) AS imbalance_pct,
       slowest_rank, self_min_s, self_mean_s, self_max_s, calls_min, calls_mean, calls_max,
       time_exact AS min_exact, time_exact AS mean_exact, time_exact AS max_exact,
       calls_exact AS calls_min_exact, calls_exact AS calls_max_exact
FROM spread JOIN _function_names USING (function) LEFT JOIN slowest USING (function)
ORDER BY spread.max_s - mean_s DESC, calls_max - calls_mean DESC, name
