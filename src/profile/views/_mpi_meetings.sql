-- Each collective call that was sampled, with the rank that came last. No two ranks' clocks are compared: all leave
-- kept: job INT, team INT, late_rank INT, site INT, size_class INT, quick_ns, lateness, weight, lost_ns
-- together, so the last to come stays the shortest. Where only the root waits, the last was away the longest.
SELECT job, team, rank AS late_rank, site, size_class, elapsed_ns AS quick_ns, max(coalesce(away_ns, -elapsed_ns)) AS lateness,
       avg(weight) AS weight, avg(weight) * (total(members * elapsed_ns) - sum(members) * elapsed_ns) AS lost_ns
FROM _mpi_processes JOIN mpi_meeting USING (process)
GROUP BY job, team, sequence
HAVING count(*) > 1
