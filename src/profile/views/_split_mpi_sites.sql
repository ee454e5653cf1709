-- The views `mpi-sites` and `mpi` by rank, under its first process
WITH moved AS MATERIALIZED (
         SELECT job, rank, site, sum(bytes) AS bytes FROM mpi_message CROSS JOIN _mpi_processes USING (process) GROUP BY job, rank, site),
     callers AS MATERIALIZED (SELECT job, rank, min(process) AS process, min(mpi_exact) AS exact FROM _mpi_processes GROUP BY job, rank)
SELECT routine AS name, function, module, file, line, place, balance.site, balance.job, 'caller' AS grain, process AS owner,
       mpi_s AS total_s, exact AS total_exact, calls, wait_s, 0 AS wait_exact, mpi_s - wait_s AS moving_s, 0 AS moving_exact, bytes
FROM _mpi_balance balance JOIN callers ON callers.job = balance.job AND callers.rank IS balance.rank
JOIN _parallel_sites USING (site) LEFT JOIN moved ON (moved.job, moved.site) = (balance.job, balance.site) AND moved.rank IS balance.rank
WHERE calls > 0
