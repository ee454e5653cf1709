-- The stacks that wait, for what, and where
SELECT stack, name, module, kind, min(idle) AS idle, path AS file, line
FROM wait_site JOIN _function_names USING (function)
LEFT JOIN (SELECT stack, min(file) AS source, min(line) AS line FROM wait_line GROUP BY stack
           HAVING min(file) = max(file) AND min(line) = max(line)) USING (stack)
LEFT JOIN source_file ON source_file.id = source
GROUP BY stack
