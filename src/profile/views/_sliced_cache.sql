-- The views `cache-lines` and `cache` by run and slice of time. A run without slices has one row, without any.
SELECT name, module, path AS file, line, by_line, from_s, until_s, step_us, slices, 'run' AS grain, run AS owner
FROM sliced_cache JOIN _function_names USING (function) LEFT JOIN source_file ON source_file.id = file
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'run', run
FROM (SELECT run FROM _cache_lines EXCEPT SELECT run FROM sliced_cache)
WHERE EXISTS (SELECT 1 FROM sliced_cache)
