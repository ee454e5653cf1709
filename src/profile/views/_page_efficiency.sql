-- What the view `efficiency` needs beside _split_losses: each process's life, and its threads' share of that outside regions
-- The second is a part of the life, less what each site takes of it.
WITH parts (kind, site, process, seconds) AS (
    SELECT 'life', NULL, process, life_s FROM _parallel_processes
    UNION ALL
    SELECT 'alone', NULL, process, life_s * (1 - 1.0 / threads) FROM _parallel_processes WHERE threads > 1
    UNION ALL
    SELECT 'alone', site, process, elapsed_s * (max(1 - openmp_region.threads / member.threads, 0) - (1 - 1.0 / member.threads))
    FROM _parallel_processes member JOIN openmp_region USING (process) WHERE NOT nested
    UNION ALL
    SELECT 'alone', site, process, -total(elapsed_ns) / 1e9 / at_once * (1 - 1.0 / threads)
    FROM _parallel_processes JOIN _mpi_processes USING (process) JOIN mpi_call USING (process) WHERE threads > 1 GROUP BY process, site)
SELECT kind, site, 'process' AS grain, process AS owner, seconds FROM parts
