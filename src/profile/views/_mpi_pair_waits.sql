-- Each rank's waiting for each other at each site
-- Of a collective, only the ranks that cause a fiftieth of its waiting: the pairs would be too many.
SELECT job, rank, site, late_rank, wait_s FROM _mpi_peer_waits
UNION ALL
SELECT job, rank, site, late_rank, pooled_s * share
FROM _mpi_team_waits JOIN _mpi_shares USING (job, team, basis) WHERE share >= 0.02 AND rank != late_rank
