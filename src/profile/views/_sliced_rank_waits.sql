-- The view `rank-waits` by site, for sharing out over the slices of _sliced_mpi_calls
WITH callers AS MATERIALIZED (SELECT job, rank, min(process) AS process FROM _mpi_processes GROUP BY job, rank)
SELECT waits.rank, late_rank, site, late.process AS late_owner, 'caller' AS grain, own.process AS owner, total(wait_s) AS wait_s
FROM _mpi_pair_waits waits JOIN callers own USING (job, rank) LEFT JOIN callers late ON (late.job, late.rank) = (waits.job, late_rank)
GROUP BY own.process, site, late_rank
LIMIT iif(EXISTS (SELECT 1 FROM sliced_mpi_call), -1, 0)
