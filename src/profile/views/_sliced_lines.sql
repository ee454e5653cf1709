-- The view `lines` by thread and slice of time. A run that has lines but no slices has one row, without any.
SELECT name, module, path AS file, line, from_s, until_s, step_us, slices, 'thread' AS grain, thread AS owner
FROM sliced_line JOIN _function_names USING (function) JOIN source_file ON source_file.id = file
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'run', run
FROM (SELECT run FROM sample_line UNION SELECT run FROM calling_line
      EXCEPT SELECT run FROM process JOIN thread ON process.id = process WHERE thread.id IN (SELECT thread FROM sliced_line))
WHERE EXISTS (SELECT 1 FROM sliced_line)
