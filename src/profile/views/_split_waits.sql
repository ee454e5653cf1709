-- The view `waits` by thread
SELECT name, module, kind, nullif(object, '') AS object, system_call, idle, path AS file, line,
       'thread' AS grain, thread AS owner, total(certain_s + estimated_s) AS wait_s, 0 AS wait_exact
FROM _wait_rows JOIN _function_names USING (function) LEFT JOIN wait_line USING (run, stack, object)
LEFT JOIN source_file ON source_file.id = wait_line.file
GROUP BY thread, function, kind, object, system_call, idle, path, line
HAVING wait_s > 0
