-- The ranks of a parallel job
-- text: rank, host, wall_s, cpu_s, mpi_s, mpi_pct, wait_s, caused_wait_s, overhead_pct, exit_status, array_task
-- spare: cpu_s, overhead_pct, host
-- flags: complete, mpi_exact, wait_exact, caused_wait_exact
-- overview: 9
-- only-if: SELECT 1 FROM run WHERE rank NOT NULL UNION ALL SELECT 1 FROM process WHERE rank NOT NULL
-- key: array_task, rank
SELECT rank, host, wall_s, cpu_s, mpi_s, mpi_exact, 100 * mpi_s / at_once / wall_s AS mpi_pct,
       wait_s, 0 AS wait_exact, caused_wait_s, 0 AS caused_wait_exact, overhead_pct,
       exit_status, complete, launch, array_task, run,
       (SELECT mark FROM _perturbed p WHERE p.name = 'wall-time') AS wall_mark,
       (SELECT mark FROM _perturbed p WHERE p.name = 'task-clock') AS cpu_mark
FROM _ranks LEFT JOIN _mpi_run_ranks USING (run, rank) LEFT JOIN _launches USING (run)
ORDER BY length(array_task), array_task, rank, run
