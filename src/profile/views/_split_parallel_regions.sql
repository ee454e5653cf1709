-- The view `parallel-regions` by process
SELECT function AS name, module, file, line, place, site, 'process' AS grain, process AS owner,
       elapsed_s, elapsed_exact, entries, elapsed_s - working_s AS imbalance_s, 0 AS imbalance_exact,
       barrier_s, 0 AS barrier_exact, lock_s, 0 AS lock_exact, serial_s AS serial_before_s
FROM openmp_region JOIN _parallel_sites USING (site)
