-- Each function's least, mean and greatest time over ranks, by what balance would save
-- text: saving_s, min_s, mean_s, max_s, imbalance_pct, slowest_rank, calls_min, calls_max, time_from, name, module
-- spare: calls_min, calls_max, time_from, module, min_s
-- flags: saving_exact, min_exact, mean_exact, max_exact, calls_min_exact, calls_max_exact
-- only-if: SELECT 1 FROM run WHERE rank NOT NULL UNION ALL SELECT 1 FROM process WHERE rank NOT NULL
-- compare: max_s
-- key: name, module
-- A rank that never ran the function counts as 0. All ranks' times come from one source: probes if they timed it
-- wherever it ran, it is not too short for that, and it does not wait for others; else samples, less the waiting.
-- A difference counts once it is beyond what chance gives the greatest of so many ranks: 3 to 5 standard deviations.
WITH everyone AS MATERIALIZED (
         SELECT count(DISTINCT rank) AS n, (SELECT sum(sampled_s) / sum(samples) FROM sample_run) AS period_s FROM _ranks),
     mpi AS MATERIALIZED (SELECT function FROM _mpi_functions),
     spread AS MATERIALIZED (
         SELECT function, n, (4 + 5 * length(n)) * coalesce(period_s, 0) AS chance_s, function IN mpi AS is_mpi,
                total(spinning_s) > 0 OR function IN (SELECT function FROM parallel_site WHERE routine NOT NULL) AS waits,
                count(*) AS ranks, count(*) = n AS is_everywhere, count(cpu_total_s) = n AS always_sampled,
                count(cpu_total_s) > 0 AS is_sampled,
                count(total_s) = count(*) AND (min(time_exact) OR sum(total_s) >= 1e-6 * sum(calls) OR NOT count(cpu_total_s)) AS is_timed,
                min(time_exact) AS time_exact, count(calls) = count(*) AS is_counted, min(calls_exact) AS calls_exact,
                min(calls) AS calls_min, sum(calls) AS calls_sum, max(calls) AS calls_max,
                min(total_s) AS t_min, sum(total_s) AS t_sum, max(total_s) AS t_max, arg_max(total_s, rank) AS t_rank,
                min(self_s) AS s_min, sum(self_s) AS s_sum, max(self_s) AS s_max,
                min(busy_s) AS ct_min, sum(busy_s) AS ct_sum, max(busy_s) AS ct_max, arg_max(busy_s, rank) AS ct_rank,
                min(min(cpu_self_s, busy_s)) AS cs_min, sum(min(cpu_self_s, busy_s)) AS cs_sum, max(min(cpu_self_s, busy_s)) AS cs_max
         FROM everyone CROSS JOIN (SELECT *, cpu_total_s - iif(function IN mpi, 0, spinning_s) AS busy_s FROM _rank_functions)
         WHERE n > 1 AND NOT EXISTS (SELECT 1 FROM pooled_run)
         GROUP BY function),
     chosen AS (
         SELECT *, 'probes' AS time_from, t_min * is_everywhere AS min_s, t_sum / n AS mean_s, t_max AS max_s, t_rank AS top_rank,
                s_min * is_everywhere AS self_min_s, s_sum / n AS self_mean_s, s_max AS self_max_s, time_exact AS exact,
                iif(time_exact, 0, chance_s) AS doubt_s, NOT (is_mpi OR waits) AS is_work
         FROM spread WHERE is_timed AND NOT (waits AND is_sampled AND NOT is_mpi)
         UNION ALL
         SELECT *, iif(is_sampled, 'samples', NULL), ct_min * always_sampled, ct_sum / n, ct_max, ct_rank,
                cs_min * always_sampled, cs_sum / n, cs_max, 0, chance_s, NOT is_mpi
         FROM spread WHERE NOT is_timed OR (waits AND is_sampled AND NOT is_mpi)),
     judged AS (
         SELECT *, is_work AND max_s > mean_s AND (max_s - mean_s) * (max_s - mean_s) > doubt_s * mean_s
                   AND max_s > doubt_s AS is_uneven,
                is_work AND (self_max_s - self_mean_s) * (self_max_s - self_mean_s) > doubt_s * self_mean_s
                AND self_max_s > doubt_s AS is_uneven_itself
         FROM chosen)
SELECT name, module, ranks, iif(is_uneven_itself, self_max_s - self_mean_s, NULL) AS saving_s, min_s, mean_s, max_s,
       iif(is_uneven OR exact, 100 * (max_s / mean_s - 1), NULL) AS imbalance_pct, iif(is_uneven, top_rank, NULL) AS slowest_rank,
       self_min_s, self_mean_s, self_max_s,
       iif(is_counted, calls_min * is_everywhere, NULL) AS calls_min,
       iif(is_counted, 1.0 * calls_sum / n, NULL) AS calls_mean,
       iif(is_counted, calls_max, NULL) AS calls_max,
       time_from, 0 AS saving_exact, exact AS min_exact, exact AS mean_exact, exact AS max_exact,
       calls_exact AS calls_min_exact, calls_exact AS calls_max_exact
FROM judged JOIN _function_names USING (function)
ORDER BY 4 DESC, iif(is_uneven, max_s - mean_s, 0) DESC, max_s DESC, calls_max - calls_mean DESC, name
