-- Calls of MPI by process and slice of time. `caller` is the first process of its rank.
-- Empty unless every process has slices.
WITH callers AS MATERIALIZED (SELECT process, min(process) OVER (PARTITION BY job, rank) AS caller FROM _mpi_processes)
SELECT site, peer, from_s, until_s, step_us, slices, caller, process AS owner
FROM sliced_mpi_call CROSS JOIN callers USING (process)
WHERE NOT EXISTS (SELECT process FROM mpi_caller EXCEPT SELECT process FROM sliced_mpi_call)
