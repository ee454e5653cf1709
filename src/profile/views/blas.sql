-- Calls of BLAS, LAPACK and FFTW by shape, the application's first (-f @blas)
-- text: calls, total_s, mean_s, gflops, m, n, k, batch, name, caller, remark
-- spare: mean_s, batch
-- key: name, module, caller, m, n, k, batch, remark
-- flags: calls_exact, total_exact, gflops_exact
-- overview: 3
-- only-if: SELECT 1 FROM blas_call
SELECT name, module, iif(is_nested, 'library', 'application') AS caller, m, n, k, batch, remark, sum(calls) AS calls,
       min(exact) AS calls_exact,
       sum(seconds) * sum(calls) / sum(timed) AS total_s, min(exact) AND sum(calls) = sum(timed) AS total_exact,
       sum(seconds) / sum(timed) AS mean_s,
       sum(flops) / sum(calls) * sum(timed) / sum(seconds) / 1e9 AS gflops,
       remark IS NULL AND min(exact) AND sum(calls) = sum(timed) AS gflops_exact
FROM blas_call JOIN _function_names USING (function)
GROUP BY function, is_nested, m, n, k, batch, remark
ORDER BY is_nested, sum(seconds) DESC, sum(calls) DESC, name
