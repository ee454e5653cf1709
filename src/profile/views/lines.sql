-- Sampled CPU time by source line, with the inlined calls that lead to it
-- text: self_s, self_pct, location, name, inlined
-- flags: self_exact
SELECT name, module, path AS file, line, inlined, sum(self_s) AS self_s, 0 AS self_exact,
       100 * sum(self_s) / (SELECT total(self_us) / 1e6 FROM sample_stack) AS self_pct, sum(samples) AS samples,
       substr(path, length(rtrim(path, replace(path, '/', ''))) + 1) || ':' || line AS location
FROM sample_line JOIN _function_names USING (function) JOIN source_file ON source_file.id = sample_line.file
GROUP BY function, source_file.id, line, inlined
ORDER BY sum(self_s) DESC, path, line
