-- The view `cache-totals` by run
WITH total AS MATERIALIZED (
         SELECT run, sum(Ir) AS i, sum(I1mr) AS i1, sum(Dr + Dw) AS d, sum(D1mr + D1mw) AS d1,
                sum(ILmr + DLmr + DLmw) AS ll, sum(Bc) AS bc, sum(Bcm) AS bcm, sum(Bi) AS bi, sum(Bim) AS bim
         FROM _cache_lines GROUP BY run),
     units (run, level, refs, misses) AS (
         SELECT run, iif(i1 IS NULL, 'instructions', 'I1'), i, i1 FROM total UNION ALL SELECT run, 'D1', d, d1 FROM total
         UNION ALL SELECT run, 'LL', i1 + d1, ll FROM total
         UNION ALL SELECT run, 'conditional branches', bc, bcm FROM total
         UNION ALL SELECT run, 'indirect branches', bi, bim FROM total)
SELECT level AS unit, size_bytes, ways, line_bytes, 'run' AS grain, run AS owner, refs, misses
FROM units LEFT JOIN cache_geometry USING (run, level)
WHERE refs IS NOT NULL
