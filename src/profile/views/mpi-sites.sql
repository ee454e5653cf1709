-- Each call site of MPI, with the rank that was waited for most
-- text: calls, total_s, wait_s, late_rank, bytes, name, place
-- flags: total_exact, wait_exact, moving_exact
-- key: name, function, file, line
WITH timed AS (SELECT site, sum(calls) AS calls, total(mpi_s) AS total_s, sum(wait_s) AS wait_s, arg_max(caused_s, rank) AS late_rank
               FROM _mpi_balance GROUP BY site),
     moved AS MATERIALIZED (SELECT site, sum(bytes) AS bytes FROM mpi_message GROUP BY site)
SELECT routine AS name, function, module, file, line, place, calls, total_s,
       (SELECT min(exact) FROM mpi_caller) OR is_bound OR NOT (routine GLOB 'MPI_I*' OR routine GLOB 'MPI_Start*' OR routine GLOB 'MPI_Test*') AS total_exact,
       wait_s, 0 AS wait_exact, total_s - wait_s AS moving_s, 0 AS moving_exact, late_rank, bytes
FROM timed JOIN _parallel_sites USING (site) LEFT JOIN moved USING (site)
ORDER BY total_s DESC, name, file, line
