-- The rows of mpi_call with their rank, and what makes calls comparable
-- kept: job INT, rank INT, site INT, role, peer INT, team INT, size_class INT, calls, elapsed_ns, quick_ns, routine TEXT, team_class INT, bytes, is_remote INT
WITH host_of AS MATERIALIZED (SELECT job, rank AS peer, min(host) AS peer_host FROM _mpi_processes GROUP BY job, rank),
     spread AS MATERIALIZED (SELECT job, count(DISTINCT host) > 1 AS is_spread FROM _mpi_processes GROUP BY job)
SELECT job, rank, site, role, peer, team, size_class, calls, elapsed_ns, quick_ns, routine,
       iif(routine GLOB '*[vw]' OR routine = 'MPI_Reduce_scatter', -1, size_class), 0.75 * (1 << size_class),
       is_spread AND host IS NOT peer_host
FROM mpi_call CROSS JOIN _mpi_processes USING (process) CROSS JOIN spread USING (job) CROSS JOIN _parallel_sites USING (site)
LEFT JOIN host_of USING (job, peer)
