-- Simulated references, cache misses and mispredictions by function
-- text: Ir, I1mr, Dr, D1mr, DLmr, Dw, D1mw, DLmw, Bcm, Bim, name, defined_in, module
-- spare: I1mr, Bim, DLmw, Dw, module, Dr
-- compare: Ir
-- overview: 1
-- only-if: SELECT 1 FROM cache_line UNION ALL SELECT 1 FROM instruction_line
SELECT name, module,
       sum(Ir) AS Ir, sum(I1mr) AS I1mr, sum(ILmr) AS ILmr,
       sum(Dr) AS Dr, sum(D1mr) AS D1mr, sum(DLmr) AS DLmr,
       sum(Dw) AS Dw, sum(D1mw) AS D1mw, sum(DLmw) AS DLmw,
       sum(Bc) AS Bc, sum(Bcm) AS Bcm, sum(Bi) AS Bi, sum(Bim) AS Bim,
       (SELECT defined_in FROM namesake WHERE namesake.function = cache_line.function) AS defined_in
FROM _cache_lines AS cache_line JOIN _function_names USING (function)
GROUP BY function
ORDER BY sum(Ir) DESC, name
