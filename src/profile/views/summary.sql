-- What was run, how it ended, and what measuring it cost
-- text: command, exit_status, complete, wall_s, cpu_s, startup_s, overhead_pct, overhead_low_pct, overhead_high_pct, budget_pct, processes, threads, lost_records, peak_rss_bytes, added_s, max_cost_s, tare_cpu_s
-- flags: complete
-- layout: record
SELECT (SELECT command FROM run ORDER BY id) AS command,
       max(exit_status) AS exit_status,
       min(complete) AS complete,
       max(wall_s) AS wall_s,
       sum(cpu_s) AS cpu_s,
       max(startup_s) AS startup_s,
       iif(count(overhead_pct) = count(added_s), max(overhead_pct), NULL) AS overhead_pct,
       max(budget_pct) AS budget_pct,
       (SELECT sum(members) FROM process) AS processes,
       (SELECT sum(members) FROM thread) AS threads,
       sum(lost_records) AS lost_records,
       (SELECT max(bytes) FROM (SELECT bytes FROM resident_peak UNION ALL SELECT bytes FROM reaped_peak)) AS peak_rss_bytes,
       max(min(added_s, wall_s)) AS added_s,
       max(max_cost_s) AS max_cost_s,
       sum(tare_cpu_s) AS tare_cpu_s,
       iif(count(overhead_pct) = count(added_s), max(overhead_low_pct), NULL) AS overhead_low_pct,
       iif(count(overhead_pct) = count(added_s), max(overhead_high_pct), NULL) AS overhead_high_pct,
       (SELECT mark FROM _perturbed p WHERE p.name = 'wall-time') AS wall_mark,
       (SELECT mark FROM _perturbed p WHERE p.name = 'task-clock') AS cpu_mark
FROM run JOIN _run_overhead ON _run_overhead.run = run.id
