-- Each rank's waiting for a team. `pooled_s` times another rank's share is what it waited for that one.
-- kept: job INT, rank INT, site INT, team INT, basis INT, wait_s, pooled_s
SELECT w.job, rank, site, w.team, w.basis, wait_s, wait_s / (1 - coalesce(share, 0))
FROM (SELECT *, site * EXISTS (SELECT 1 FROM _mpi_shares s WHERE (s.job, s.team, s.basis) = (w.job, w.team, w.site)) AS basis
      FROM _mpi_waits w WHERE team NOT NULL AND wait_s > 0) w
LEFT JOIN _mpi_shares s ON (s.job, s.team, s.basis, s.late_rank) = (w.job, w.team, w.basis, w.rank)
WHERE share IS NOT 1.0
