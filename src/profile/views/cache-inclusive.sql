-- Instructions and misses by function, with all that it calls (cache --callers)
-- text: calls, Ir, Dr, D1mr, DLmr, Dw, D1mw, DLmw, Bcm, name, module
-- spare: DLmw, Dw, module, Dr
-- compare: Ir
SELECT name, module, sum(calls) AS calls,
       sum(Ir) AS Ir, sum(I1mr) AS I1mr, sum(ILmr) AS ILmr,
       sum(Dr) AS Dr, sum(D1mr) AS D1mr, sum(DLmr) AS DLmr,
       sum(Dw) AS Dw, sum(D1mw) AS D1mw, sum(DLmw) AS DLmw,
       sum(Bc) AS Bc, sum(Bcm) AS Bcm, sum(Bi) AS Bi, sum(Bim) AS Bim
FROM cache_call JOIN _function_names ON function = callee
GROUP BY callee
ORDER BY sum(Ir) DESC, name
