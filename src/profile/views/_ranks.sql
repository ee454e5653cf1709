-- Each rank of each run. Only a rank that tare started itself has an exit status.
SELECT id AS run, rank, host, wall_s, cpu_s, exit_status, complete, overhead_pct
FROM run JOIN _run_overhead ON _run_overhead.run = run.id
WHERE rank IS NOT NULL AND id NOT IN (SELECT run FROM process WHERE rank IS NOT NULL)
UNION ALL
SELECT run, process.rank, host, max(coalesce(end_s, wall_s)) - min(start_s), sum(process.cpu_s), NULL, complete, NULL
FROM process JOIN run ON run.id = process.run
WHERE process.rank IS NOT NULL
GROUP BY run, process.rank
