-- Sampled CPU time by source line, with the inlined calls that lead to it, and for Python the native code it calls
-- text: self_s, self_pct, native_s, location, name, inlined
-- flags: self_exact, native_exact
SELECT name, module, path AS file, line, inlined, sum(self_s) AS self_s, 0 AS self_exact,
       100 * sum(self_s) / (SELECT total(self_us) / 1e6 FROM sample_stack) AS self_pct, sum(samples) AS samples,
       substr(path, length(rtrim(path, replace(path, '/', ''))) + 1) || ':' || line AS location,
       sum(native_s) AS native_s, 0 AS native_exact
FROM (SELECT function, file AS source, line, inlined, samples, self_s, NULL AS native_s FROM sample_line
      UNION ALL SELECT function, file, line, NULL, 0, 0.0, native_s FROM calling_line)
JOIN _function_names USING (function) JOIN source_file ON source_file.id = source
GROUP BY function, source, line, inlined
ORDER BY sum(self_s) + total(native_s) DESC, path, line
