-- The views `cache-data-lines` and `cache-data` by run
SELECT objects.name, kind, callers, code.name AS function, path AS file, line, 'run' AS grain, run AS owner,
       D1mr + D1mw AS misses, round(Dr) AS Dr, D1mr, DLmr, round(Dw) AS Dw, D1mw, DLmw,
       refs_high - refs_low < 0.5 AS Dr_exact, refs_high - refs_low < 0.5 AS Dw_exact, cold,
       D1mr + D1mw - cold - round(conflict) AS capacity, conflict_high - conflict_low < 0.5 AS capacity_exact,
       round(conflict) AS conflict, conflict_high - conflict_low < 0.5 AS conflict_exact,
       used_bytes, sampled_bytes, 0 AS used_pct_exact, size_bytes, stride_bytes AS stride
FROM cache_data JOIN cache_object objects ON objects.id = object
LEFT JOIN _function_names code USING (function) LEFT JOIN source_file ON source_file.id = cache_data.file
