-- The processes that were followed
-- text: pid, parent_pid, members, start_s, end_s, cpu_s, threads, command
SELECT p.pid, parent.pid AS parent_pid, p.members, p.start_s, p.end_s, p.cpu_s,
       (SELECT sum(members) FROM thread WHERE process = p.id) AS threads, p.command,
       (SELECT mark FROM _perturbed WHERE name = 'task-clock') AS cpu_mark
FROM process p LEFT JOIN process parent ON parent.id = p.parent
WHERE p.members > 0
ORDER BY p.id
