-- References and misses of each simulated cache and branch predictor
-- key: unit
-- compare: misses
-- overview: 2
-- only-if: SELECT 1 FROM cache_geometry UNION ALL SELECT 1 FROM cache_line UNION ALL SELECT 1 FROM instruction_line
WITH total AS MATERIALIZED (
         SELECT sum(Ir) AS i, sum(I1mr) AS i1, sum(Dr + Dw) AS d, sum(D1mr + D1mw) AS d1,
                sum(ILmr + DLmr + DLmw) AS ll, sum(Bc) AS bc, sum(Bcm) AS bcm, sum(Bi) AS bi, sum(Bim) AS bim
         FROM _cache_lines),
     units (position, unit, refs, misses) AS (
         SELECT 1, iif(i1 IS NULL, 'instructions', 'I1'), i, i1 FROM total UNION ALL SELECT 2, 'D1', d, d1 FROM total
         UNION ALL SELECT 3, 'LL', i1 + d1, ll FROM total
         UNION ALL SELECT 4, 'conditional branches', bc, bcm FROM total
         UNION ALL SELECT 5, 'indirect branches', bi, bim FROM total),
     -- Merged runs may disagree.
     shapes AS (
         SELECT level AS unit, size_bytes, ways, line_bytes FROM cache_geometry GROUP BY level
         HAVING count(DISTINCT size_bytes || ',' || ways || ',' || line_bytes) = 1)
SELECT unit, refs, misses, 100.0 * misses / refs AS miss_pct, size_bytes, ways, line_bytes
FROM units LEFT JOIN shapes USING (unit)
WHERE refs IS NOT NULL
ORDER BY position
