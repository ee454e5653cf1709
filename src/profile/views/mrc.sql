-- The miss-ratio curve: data misses in one simulated cache of each size
-- key: size_bytes
-- compare: misses
-- overview: 3
SELECT size_bytes, ways, sum(refs) AS refs, sum(misses) AS misses, 100.0 * sum(misses) / sum(refs) AS miss_pct
FROM cache_curve
GROUP BY size_bytes, ways
ORDER BY size_bytes
