-- The views `mpi-sites` and `mpi` by process
WITH moved AS MATERIALIZED (SELECT process, site, sum(bytes) AS bytes FROM mpi_message GROUP BY process, site),
     callers AS MATERIALIZED (SELECT job, rank, min(process) AS process, min(mpi_exact) AS exact FROM _mpi_processes GROUP BY job, rank)
SELECT routine AS name, function, module, file, line, place, site, 'process' AS grain, process AS owner,
       mpi_s AS total_s, exact AS total_exact, calls, wait_s, 0 AS wait_exact, mpi_s - wait_s AS moving_s, 0 AS moving_exact, bytes
FROM _mpi_balance balance JOIN callers ON callers.job = balance.job AND callers.rank IS balance.rank
JOIN _parallel_sites USING (site) LEFT JOIN moved USING (process, site)
WHERE calls > 0
