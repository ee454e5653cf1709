-- The processes that were followed
SELECT p.pid, parent.pid AS parent_pid, p.members, p.start_s, p.end_s, p.cpu_s,
       (SELECT sum(members) FROM thread WHERE process = p.id) AS threads, p.command
FROM process p LEFT JOIN process parent ON parent.id = p.parent
WHERE p.members > 0
ORDER BY p.id
