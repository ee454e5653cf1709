-- Stored source text: the files that cost most, up to 16 million characters
WITH costs AS MATERIALIZED (
         SELECT file, sum(cost) AS cost
         FROM (SELECT file, Ir AS cost FROM _cache_lines UNION ALL SELECT file, 1e9 * self_s FROM sample_line
               UNION ALL SELECT file, 1e9 * native_s FROM calling_line)
         GROUP BY file),
     ranked AS (
         SELECT source_text.rowid AS kept, path, sum(length(text)) OVER (ORDER BY cost DESC, file) AS so_far
         FROM source_text LEFT JOIN costs USING (file) JOIN source_file ON source_file.id = file
         WHERE source_text.rowid IN (SELECT min(rowid) FROM source_text GROUP BY file))
SELECT path AS file, text FROM ranked JOIN source_text ON source_text.rowid = kept WHERE so_far <= 16e6
