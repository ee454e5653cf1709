-- The views `messages` and `message-sizes` by process and slice of time. Empty unless every process has slices.
WITH callers AS MATERIALIZED (SELECT process, rank, min(process) OVER (PARTITION BY job, rank) AS caller FROM _mpi_processes)
SELECT routine AS name, site, caller, rank, peer, direction, (1 << size_class) / 2 AS from_bytes, (1 << size_class) - 1 AS to_bytes,
       from_s, until_s, step_us, slices, 'process' AS grain, process AS owner
FROM sliced_mpi_message CROSS JOIN callers USING (process) JOIN parallel_site ON parallel_site.id = site
WHERE NOT EXISTS (SELECT process FROM mpi_message EXCEPT SELECT process FROM sliced_mpi_message)
