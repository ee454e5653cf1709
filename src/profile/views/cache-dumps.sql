-- Instructions and misses up to each CALLGRIND_DUMP_STATS, by its name
-- text: Ir, I1mr, Dr, D1mr, DLmr, Dw, D1mw, DLmw, Bcm, Bim, name
-- spare: I1mr, Bim, DLmw, Dw, Dr
-- key: name
-- compare: Ir
-- overview: 3
-- only-if: SELECT 1 FROM cache_dump
SELECT name, count(*) AS dumps,
       sum(Ir) AS Ir, sum(I1mr) AS I1mr, sum(ILmr) AS ILmr,
       sum(Dr) AS Dr, sum(D1mr) AS D1mr, sum(DLmr) AS DLmr,
       sum(Dw) AS Dw, sum(D1mw) AS D1mw, sum(DLmw) AS DLmw,
       sum(Bc) AS Bc, sum(Bcm) AS Bcm, sum(Bi) AS Bi, sum(Bim) AS Bim
FROM cache_dump
GROUP BY name
ORDER BY sum(Ir) DESC, name
