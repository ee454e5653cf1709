-- References and misses by variable or allocation site (cache --data)
-- text: Dr, D1mr, DLmr, Dw, D1mw, DLmw, cold, capacity, conflict, used_pct, size_bytes, name
-- spare: DLmw, Dw, size_bytes, Dr, cold, DLmr
-- flags: Dr_exact, Dw_exact, capacity_exact, conflict_exact, used_pct_exact
-- key: name, kind, module, callers
-- compare: D1mr
-- overview: 3
-- only-if: SELECT 1 FROM cache_data
SELECT cache_object.name, kind, module.name AS module,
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
       max(size_bytes) AS size_bytes, max(fits_bytes) AS fits_bytes, callers
FROM cache_data JOIN cache_object ON cache_object.id = object LEFT JOIN module ON module.id = cache_object.module
GROUP BY 1, kind, 3, callers
ORDER BY sum(D1mr + D1mw) DESC, sum(Dr + Dw) DESC, 1
