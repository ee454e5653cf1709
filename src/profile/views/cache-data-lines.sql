-- References and misses of each variable or allocation site, by source line (cache --data)
-- text: Dr, D1mr, DLmr, Dw, D1mw, conflict, used_pct, stride, name, location, function
-- spare: Dw, Dr, function, DLmr, conflict
-- flags: Dr_exact, Dw_exact, capacity_exact, conflict_exact, used_pct_exact
-- key: name, kind, function, file, line
-- compare: D1mr
SELECT objects.name, kind, code.name AS function, path AS file, line,
       CAST(round(sum(Dr)) AS INTEGER) AS Dr, sum(D1mr) AS D1mr, sum(DLmr) AS DLmr,
       CAST(round(sum(Dw)) AS INTEGER) AS Dw, sum(D1mw) AS D1mw, sum(DLmw) AS DLmw,
       sum(refs_high - refs_low) < 0.5 AS Dr_exact, sum(refs_high - refs_low) < 0.5 AS Dw_exact,
       CAST(round(sum(refs_low)) AS INTEGER) AS refs_low, CAST(round(sum(refs_high)) AS INTEGER) AS refs_high,
       sum(cold) AS cold,
       sum(D1mr + D1mw - cold) - CAST(round(sum(conflict)) AS INTEGER) AS capacity,
       sum(conflict_high - conflict_low) < 0.5 AS capacity_exact,
       CAST(round(sum(conflict)) AS INTEGER) AS conflict, sum(conflict_high - conflict_low) < 0.5 AS conflict_exact,
       CAST(round(sum(conflict_low)) AS INTEGER) AS conflict_low, CAST(round(sum(conflict_high)) AS INTEGER) AS conflict_high,
       100 * sum(used_bytes) / sum(sampled_bytes) AS used_pct, 0 AS used_pct_exact,
       100 * sum(used_low) / sum(fetched_bytes) AS used_low_pct, 100 * sum(used_high) / sum(fetched_bytes) AS used_high_pct,
       max(stride_bytes) AS stride,
       substr(path, length(rtrim(path, replace(path, '/', ''))) + 1) || ':' || line AS location
FROM cache_data JOIN cache_object objects ON objects.id = object
LEFT JOIN _function_names code USING (function) LEFT JOIN source_file ON source_file.id = cache_data.file
GROUP BY objects.name, kind, cache_data.function, source_file.id, line
ORDER BY sum(D1mr + D1mw) DESC, sum(Dr + Dw) DESC, objects.name, path, line
