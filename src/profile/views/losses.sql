-- Where a parallel program loses time, as a share of all its ranks' and threads'
-- text: lost_pct, lost_s, kind, name, late_rank, place
-- flags: lost_exact
-- key: kind, name, function, file, line
-- `lost_s` is for the mean rank.
WITH mpi AS MATERIALIZED (
         SELECT site, total(here.mpi_s / iif(is_bound, 1, at_once)) AS mpi_s, sum(here.wait_s / iif(is_bound, 1, at_once)) AS wait_s,
                is_bound, arg_max(caused_s, rank) AS late_rank
         FROM _mpi_balance here CROSS JOIN _parallel_sites USING (site) LEFT JOIN _mpi_ranks USING (job, rank) GROUP BY site),
     region AS MATERIALIZED (
         SELECT site, total((elapsed_s - working_s) * openmp_region.threads / member.threads) AS imbalance_s,
                total(serial_s * (1 - 1 / member.threads) + elapsed_s * max(1 - openmp_region.threads / member.threads, 0)) AS serial_s
         FROM _parallel_processes member JOIN openmp_region USING (process) WHERE NOT nested GROUP BY site),
     loss(site, kind, late_rank, seconds) AS (
         SELECT site, 'waiting', late_rank, wait_s FROM mpi
         UNION ALL
         SELECT site, iif(is_bound, 'start-up', 'communication'), NULL, mpi_s - wait_s FROM mpi
         UNION ALL
         SELECT site, 'imbalance', NULL, imbalance_s FROM region
         UNION ALL
         SELECT site, 'serial', NULL, serial_s FROM region)
SELECT kind, coalesce(routine, 'parallel region') AS name, late_rank, function, module, file, line, place,
       seconds / (SELECT count(*) FROM _parallel_processes) AS lost_s, 0 AS lost_exact, 100 * seconds / (SELECT sum(life_s) FROM _parallel_processes) AS lost_pct
FROM loss JOIN _parallel_sites USING (site)
WHERE seconds > 0
ORDER BY seconds DESC
