-- Each rank's time at each site of MPI, and how much of it was waiting: for a peer, a team, or else several peers
-- kept: job INT, rank INT, site INT, peer INT, team INT, calls, mpi_s, wait_s
-- A call waits for as long as it takes beyond what it would with nobody late. Where all meet, the last to come shows
-- what that is. For a message it is what the job's quickest took, of that size or larger. A call at over 50 GB/s
-- found its data there already, and shows nothing. No network is taken to be slower than 100 MB/s and 50 us; nor,
-- unless the call's own quickest shows it, faster than 10 GB/s and 5 us.
WITH company AS MATERIALIZED (SELECT job FROM _mpi_processes GROUP BY job HAVING count(*) > 1 OR max(ranks) = 1),
     alone AS MATERIALIZED (SELECT job FROM _mpi_processes GROUP BY job HAVING max(ranks) = 1),
     quickest AS MATERIALIZED (
         SELECT job, is_remote, size_class,
                min(min(iif(quick_ns > bytes / 50, quick_ns, NULL))) OVER (PARTITION BY job, is_remote ORDER BY size_class DESC) AS least_ns
         FROM _mpi_calls WHERE role = 'blocked'
         GROUP BY job, is_remote, size_class),
     quickest_meeting AS MATERIALIZED (
         SELECT job, team, routine, team_class, min(quick_ns) AS met_ns
         FROM (SELECT job, team, routine, team_class, quick_ns FROM _mpi_calls WHERE team NOT NULL
               UNION ALL
               SELECT job, team, routine, size_class, sum(quick_ns * weight) / sum(weight)
               FROM _mpi_meetings JOIN _parallel_sites USING (site)
               GROUP BY job, team, site, size_class)
         GROUP BY job, team, routine, team_class)
SELECT job, rank, site, peer, iif(peer IS NULL, team, NULL), sum(calls), total(elapsed_ns) / 1e9,
       iif(job IN company, total(max(elapsed_ns - calls * CASE
           WHEN peer = rank OR job IN alone THEN elapsed_ns
           WHEN role = 'polled' THEN 0
           WHEN role = 'blocked' THEN min(max(coalesce(least_ns, 0), bytes / 10) + 5e3, 10 * bytes + 50e3,
                                          iif(quick_ns > bytes / 50, quick_ns, 1e18))
           WHEN team NOT NULL THEN met_ns END, 0)) / 1e9, NULL)
FROM _mpi_calls LEFT JOIN quickest USING (job, is_remote, size_class)
LEFT JOIN quickest_meeting USING (job, team, routine, team_class)
GROUP BY job, rank, site, peer, 5
