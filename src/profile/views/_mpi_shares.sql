-- Each late rank's share of what a team waits at a site, its basis; or as basis 0, at all its sites
-- kept: job INT, team INT, basis INT, late_rank INT, share, UNIQUE (job, team, basis, late_rank)
SELECT job, team, site * column1 AS basis, late_rank,
       total(lost_ns) / sum(total(lost_ns)) OVER (PARTITION BY job, team, site * column1)
FROM _mpi_meetings, (VALUES (0), (1))
WHERE lost_ns > 0
GROUP BY job, team, basis, late_rank
