-- The ranks of a parallel job
-- text: rank, host, wall_s, cpu_s, mpi_s, mpi_pct, overhead_pct, exit_status, array_task
-- flags: complete, mpi_exact
-- overview: 9
-- only-if: SELECT 1 FROM run WHERE rank NOT NULL UNION ALL SELECT 1 FROM process WHERE rank NOT NULL
-- key: array_task, rank
WITH launched AS MATERIALIZED (SELECT run, min(launch) AS launch, min(array_task) AS array_task FROM job GROUP BY run)
SELECT rank, host, wall_s, cpu_s, mpi_s, mpi_exact, 100 * mpi_s / wall_s AS mpi_pct, overhead_pct,
       exit_status, complete, launch, array_task,
       (SELECT mark FROM _perturbed p WHERE p.name = 'wall-time') AS wall_mark,
       (SELECT mark FROM _perturbed p WHERE p.name = 'task-clock') AS cpu_mark
FROM _ranks LEFT JOIN _mpi_time USING (run, rank) LEFT JOIN launched USING (run)
ORDER BY length(array_task), array_task, rank, run
