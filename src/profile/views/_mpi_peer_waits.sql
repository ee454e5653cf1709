-- Each rank's waiting for each peer. A call that needed several waited for those that themselves wait less.
WITH awaited AS MATERIALIZED (
         SELECT job, rank, site, late_rank, weight / sum(weight) OVER (PARTITION BY job, rank, site) AS part
         FROM (SELECT caller.job, caller.rank, site, peer AS late_rank,
                      requests * (max(own.all_s - coalesce(other.all_s, 0), 0) + own.all_s / 100 + 1e-9) AS weight
               FROM mpi_awaited CROSS JOIN _mpi_processes caller USING (process) CROSS JOIN _mpi_waiters own USING (job, rank)
               LEFT JOIN _mpi_waiters other ON other.job = caller.job AND other.rank = peer
               WHERE peer != caller.rank))
SELECT job, rank, site, peer AS late_rank, wait_s FROM _mpi_waits WHERE peer != rank AND wait_s > 0
UNION ALL
SELECT job, rank, site, late_rank, wait_s * part
FROM _mpi_waits JOIN awaited USING (job, rank, site) WHERE peer IS NULL AND team IS NULL AND wait_s > 0
