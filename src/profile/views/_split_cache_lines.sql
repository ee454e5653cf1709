-- The views `cache-lines` and `cache` by run
SELECT name, module, path AS file, line, 'run' AS grain, run AS owner, Ir, I1mr, ILmr, Dr, D1mr, DLmr, Dw, D1mw, DLmw, Bc, Bcm, Bi, Bim
FROM _cache_lines JOIN _function_names USING (function) LEFT JOIN source_file ON source_file.id = file
