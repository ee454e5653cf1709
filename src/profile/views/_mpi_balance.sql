-- At each site of MPI: each rank's time, its waiting, and the others' waiting for it
-- kept: job INT, rank INT, site INT, calls, mpi_s, wait_s, caused_s
SELECT job, rank, site, sum(calls), total(mpi_s), sum(wait_s), max(total(caused_s), 0.0)
FROM (SELECT job, rank, site, calls, mpi_s, wait_s, NULL AS caused_s FROM _mpi_waits
      UNION ALL
      SELECT job, late_rank, site, 0, 0, NULL, wait_s FROM _mpi_peer_waits
      UNION ALL
      SELECT job, late_rank, site, 0, 0, NULL, pooled_s * share
      FROM (SELECT job, team, basis, site, total(pooled_s) AS pooled_s FROM _mpi_team_waits GROUP BY job, team, basis, site)
      JOIN _mpi_shares USING (job, team, basis)
      UNION ALL
      -- No rank waits for itself.
      SELECT job, rank, site, 0, 0, NULL, wait_s - pooled_s FROM _mpi_team_waits WHERE pooled_s > wait_s)
GROUP BY job, rank, site
