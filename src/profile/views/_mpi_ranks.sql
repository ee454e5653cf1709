-- Each rank's time in MPI, its waiting, and the others' waiting for it
-- kept: job INT, rank INT, mpi_s, bounds_s, wait_s, caused_wait_s, late_site INT, at_once, UNIQUE (job, rank)
WITH crowded AS MATERIALIZED (SELECT job, rank, max(at_once) AS at_once FROM _mpi_processes GROUP BY job, rank)
SELECT job, rank, mpi_s, bounds_s, wait_s, caused_wait_s, late_site, coalesce(at_once, 1)
FROM (SELECT job, rank, total(mpi_s) AS mpi_s, total(iif(is_bound, mpi_s - coalesce(wait_s, 0), 0)) AS bounds_s, sum(wait_s) AS wait_s,
             iif(count(wait_s) OR total(caused_s) > 0, total(caused_s), NULL) AS caused_wait_s, arg_max(caused_s, site) AS late_site
      FROM _mpi_balance JOIN _parallel_sites USING (site) GROUP BY job, rank)
LEFT JOIN crowded USING (job, rank)
