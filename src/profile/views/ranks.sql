-- The ranks of a parallel job
-- text: rank, host, wall_s, cpu_s, mpi_s, mpi_pct, overhead_pct, exit_status, array_task
-- flags: complete
-- overview: 9
-- key: array_task, rank
WITH mpi_function AS MATERIALIZED (
         SELECT function FROM _function_names
         WHERE (name GLOB 'MPI_*' OR name GLOB 'PMPI_*' OR module GLOB 'libmpi*' OR module GLOB 'libopen-pal*'
                OR module GLOB 'mca_*')
           AND name NOT LIKE '%MPI_Init%' AND name NOT LIKE '%MPI_Finalize%'),
     mpi AS MATERIALIZED (
         SELECT run, rank, sum(self_s) AS mpi_s
         FROM _ranked_processes JOIN thread USING (process) CROSS JOIN probe_stat ON probe_stat.thread = thread.id
         WHERE function IN mpi_function
         GROUP BY run, rank),
     launched AS MATERIALIZED (SELECT run, min(launch) AS launch, min(array_task) AS array_task FROM job GROUP BY run)
SELECT rank, host, wall_s, cpu_s, mpi_s, 100 * mpi_s / wall_s AS mpi_pct, overhead_pct, exit_status, complete,
       launch, array_task
FROM _ranks LEFT JOIN mpi USING (run, rank) LEFT JOIN launched USING (run)
ORDER BY length(array_task), array_task, rank, run
