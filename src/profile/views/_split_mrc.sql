-- The view `mrc` by run
SELECT size_bytes, ways, 'run' AS grain, run AS owner, refs, misses FROM cache_curve ORDER BY size_bytes
