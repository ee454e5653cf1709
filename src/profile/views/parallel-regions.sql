-- Each OpenMP region: entries, elapsed time, what balance would save, and the serial time before it
-- text: entries, threads, elapsed_s, imbalance_s, barrier_s, lock_s, serial_before_s, place
-- spare: lock_s, barrier_s, threads
-- flags: elapsed_exact, imbalance_exact, barrier_exact, lock_exact
-- key: name, file, line
-- overview: 10
-- only-if: SELECT 1 FROM openmp_region
SELECT function AS name, module, file, line, place, sum(entries) AS entries,
       round(sum(threads * elapsed_s) / sum(elapsed_s), 1) AS threads, sum(elapsed_s) AS elapsed_s, min(elapsed_exact) AS elapsed_exact,
       sum(elapsed_s - working_s) AS imbalance_s, 0 AS imbalance_exact,
       sum(barrier_s) AS barrier_s, 0 AS barrier_exact, sum(lock_s) AS lock_s, 0 AS lock_exact,
       sum(serial_s) AS serial_before_s
FROM openmp_region JOIN _parallel_sites USING (site)
GROUP BY site
ORDER BY 8 DESC, file, line
