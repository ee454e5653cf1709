-- The view `lines` by thread; by run, for a run of several threads that has no thread_line
WITH sampled AS MATERIALIZED (
         SELECT run, iif(min(thread) = max(thread), min(thread), NULL) AS thread
         FROM sample_stack JOIN thread ON thread.id = thread JOIN process ON process.id = process
         WHERE samples > 0 GROUP BY run),
     parts (function, source, line, grain, owner, self_s, native_s) AS (
         SELECT function, file, line, 'thread', thread, self_us / 1e6, nullif(native_us, 0) / 1e6 FROM thread_line
         UNION ALL
         SELECT function, file, line, iif(thread IS NULL, 'run', 'thread'), coalesce(thread, run), self_s, native_s
         FROM (SELECT run, function, file, line, self_s, NULL AS native_s FROM sample_line
               UNION ALL SELECT run, function, file, line, 0.0, native_s FROM calling_line)
         LEFT JOIN sampled USING (run)
         WHERE run NOT IN (SELECT run FROM process JOIN thread ON process.id = process
                           WHERE thread.id IN (SELECT thread FROM thread_line)))
SELECT name, module, path AS file, line, grain, owner, self_s, 0 AS self_exact, native_s, 0 AS native_exact
FROM parts JOIN _function_names USING (function) JOIN source_file ON source_file.id = source
