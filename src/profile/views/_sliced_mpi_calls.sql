-- Calls of MPI by slice of time, under the first process of their rank. Empty unless every process has slices.
WITH callers AS MATERIALIZED (SELECT process, min(process) OVER (PARTITION BY job, rank) AS owner FROM _mpi_processes)
SELECT site, peer, from_s, until_s, step_us, slices, owner
FROM sliced_mpi_call CROSS JOIN callers USING (process)
WHERE NOT EXISTS (SELECT process FROM mpi_caller EXCEPT SELECT process FROM sliced_mpi_call)
