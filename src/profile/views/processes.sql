-- The processes that were followed
-- text: pid, parent_pid, members, start_s, end_s, cpu_s, threads, failed_with, command
WITH counted AS MATERIALIZED (SELECT process, sum(members) AS threads FROM thread GROUP BY process)
SELECT p.pid, parent.pid AS parent_pid, p.members, p.start_s, p.end_s, p.cpu_s, threads, p.command,
       (SELECT max(exit_status) FROM process_failure WHERE process = p.id) AS failed_with,
       (SELECT mark FROM _perturbed WHERE name = 'task-clock') AS cpu_mark, coalesce(p.rank, run.rank) AS rank
FROM process p JOIN run ON run.id = p.run LEFT JOIN process parent ON parent.id = p.parent LEFT JOIN counted ON counted.process = p.id
WHERE p.members > 0
ORDER BY p.id
