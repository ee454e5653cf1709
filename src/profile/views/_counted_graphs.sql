-- A task graph that was both recorded and imported counts once, with the log's figures.
SELECT task_graph.*, kind = 'import' AS imported
FROM task_graph JOIN run ON run.id = run
WHERE kind = 'import' OR name NOT IN (SELECT name FROM task_graph JOIN run ON run.id = run WHERE kind = 'import')
