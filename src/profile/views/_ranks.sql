-- Each rank of each run. Only a rank that tare started itself has an exit status.
SELECT id AS run, rank, host, wall_s, cpu_s, exit_status, complete,
       100 * added_s / max(wall_s - coalesce(startup_s, 0) - added_s, 1e-3) AS overhead_pct
FROM run
WHERE rank IS NOT NULL AND id NOT IN (SELECT run FROM process WHERE rank IS NOT NULL)
UNION ALL
SELECT run, process.rank, host, max(coalesce(end_s, wall_s)) - min(start_s), sum(process.cpu_s), NULL, complete, NULL
FROM process JOIN run ON run.id = process.run
WHERE process.rank IS NOT NULL
GROUP BY run, process.rank
