-- Cache lines that move between threads, and whether they share bytes (cache --data)
-- text: moves, kind, name, offset, location, other_offset, other_location
-- flags: moves_exact
-- key: name, kind, location, other_location
-- compare: moves
-- overview: 4
-- only-if: SELECT 1 FROM cache_sharing
WITH sides AS (
    SELECT sharing, side, objects.name, at_byte, line_byte, code.name AS function, path, line,
           coalesce(substr(path, length(rtrim(path, replace(path, '/', ''))) + 1) || ':' || line, code.name) AS location
    FROM cache_sharer JOIN cache_object objects ON objects.id = object JOIN _function_names code USING (function)
    LEFT JOIN source_file ON source_file.id = cache_sharer.file)
SELECT one.name || iif(one.name = other.name, '', ' and ' || other.name) AS name, kind,
       CAST(round(sum(moves)) AS INTEGER) AS moves, 0 AS moves_exact,
       one.at_byte AS "offset", one.line_byte AS line_offset, one.function, one.path AS file, one.line, one.location,
       other.at_byte AS other_offset, other.line_byte AS other_line_offset, other.function AS other_function,
       other.path AS other_file, other.line AS other_line, other.location AS other_location
FROM cache_sharing JOIN sides one ON one.sharing = id AND one.side = 0
JOIN sides other ON other.sharing = id AND other.side = 1
GROUP BY 1, kind, one.location, other.location
ORDER BY 3 DESC, 1
