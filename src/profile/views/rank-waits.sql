-- Who waits for whom
-- text: rank, late_rank, wait_s
-- flags: wait_exact
-- key: rank, late_rank
-- Of a collective, only the ranks that cause a fiftieth of its waiting: the pairs would be too many.
SELECT rank, late_rank, total(wait_s) AS wait_s, 0 AS wait_exact
FROM (SELECT rank, late_rank, wait_s FROM _mpi_peer_waits
      UNION ALL
      SELECT rank, late_rank, pooled_s * share
      FROM _mpi_team_waits JOIN _mpi_shares USING (job, team, basis) WHERE share >= 0.02 AND rank != late_rank)
GROUP BY rank, late_rank
ORDER BY 3 DESC, rank, late_rank
