-- The view `losses` by process
WITH callers AS MATERIALIZED (SELECT job, rank, min(process) AS process, max(at_once) AS at_once FROM _mpi_processes GROUP BY job, rank),
     mpi AS MATERIALIZED (
         SELECT process, site, is_bound, mpi_s / iif(is_bound, 1, at_once) AS mpi_s, wait_s / iif(is_bound, 1, at_once) AS wait_s
         FROM _mpi_balance balance JOIN callers ON callers.job = balance.job AND callers.rank IS balance.rank
         JOIN _parallel_sites USING (site)),
     region AS MATERIALIZED (
         SELECT process, site, (elapsed_s - working_s) * openmp_region.threads / member.threads AS imbalance_s,
                serial_s * (1 - 1 / member.threads) + elapsed_s * max(1 - openmp_region.threads / member.threads, 0) AS serial_s
         FROM _parallel_processes member JOIN openmp_region USING (process) WHERE NOT nested),
     loss (process, site, kind, seconds) AS (
         SELECT process, site, 'waiting', wait_s FROM mpi
         UNION ALL SELECT process, site, iif(is_bound, 'start-up', 'communication'), mpi_s - wait_s FROM mpi
         UNION ALL SELECT process, site, 'imbalance', imbalance_s FROM region
         UNION ALL SELECT process, site, 'serial', serial_s FROM region)
SELECT kind, coalesce(routine, 'parallel region') AS name, function, module, file, line, place, site,
       iif(routine IS NULL, 'process', 'caller') AS grain, process AS owner, seconds, 0 AS lost_exact
FROM loss JOIN _parallel_sites USING (site)
WHERE seconds > 0
