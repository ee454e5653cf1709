-- Simulated references, cache misses and mispredictions by source line
-- text: Ir, I1mr, Dr, D1mr, DLmr, Dw, D1mw, DLmw, Bcm, Bim, location, name
-- spare: I1mr, Bim, DLmw, Dw, Dr, DLmr, name
-- key: name, module, file, line
-- compare: Ir
SELECT name, module, path AS file, line,
       sum(Ir) AS Ir, sum(I1mr) AS I1mr, sum(ILmr) AS ILmr,
       sum(Dr) AS Dr, sum(D1mr) AS D1mr, sum(DLmr) AS DLmr,
       sum(Dw) AS Dw, sum(D1mw) AS D1mw, sum(DLmw) AS DLmw,
       sum(Bc) AS Bc, sum(Bcm) AS Bcm, sum(Bi) AS Bi, sum(Bim) AS Bim,
       substr(path, length(rtrim(path, replace(path, '/', ''))) + 1) || ':' || line AS location
FROM _cache_lines AS cache_line JOIN _function_names USING (function) LEFT JOIN source_file ON source_file.id = cache_line.file
GROUP BY function, source_file.id, line
ORDER BY sum(Ir) DESC, path, line
