-- Each rank's time in MPI, starting and ending it aside. Probes may have no time for a function, and samples miss
-- the time that it slept, so each function counts with the greater of the two.
WITH RECURSIVE
     mpi_function AS MATERIALIZED (
         SELECT function, name LIKE '%MPI_Init%' OR name LIKE '%MPI_Finalize%' AS is_aside,
                name GLOB 'MPI_*' OR name GLOB 'PMPI_*' AS is_entry
         FROM _function_names
         WHERE EXISTS (SELECT 1 FROM _ranks)
           AND (is_entry OR module GLOB 'libmpi*' OR module GLOB 'libopen-pal*' OR module GLOB 'mca_*')),
     entry AS MATERIALIZED (SELECT function FROM mpi_function WHERE is_entry),
     -- A copy, since SQLite would index that by parent, but scan the table at each step.
     frame AS MATERIALIZED (SELECT id, parent, function FROM stack WHERE EXISTS (SELECT 1 FROM entry)),
     -- Each stack, with the function by which it entered MPI.
     entered(stack, function) AS (
         SELECT id, iif(function IN entry, function, NULL) FROM frame WHERE parent IS NULL
         UNION ALL
         SELECT id, coalesce(entered.function, iif(frame.function IN entry, frame.function, NULL))
         FROM entered JOIN frame ON parent = entered.stack AND id > parent),
     ranked AS MATERIALIZED (SELECT run, rank, id AS thread FROM _ranked_processes JOIN thread USING (process)),
     by_function AS (
         SELECT run, rank, total(probed_s) AS probed_s, total(sampled_s) AS sampled_s, min(exact) AS exact
         FROM (SELECT run, rank, function, self_s AS probed_s, NULL AS sampled_s, time_exact AS exact
               FROM ranked CROSS JOIN probe_stat USING (thread)
               WHERE function IN (SELECT function FROM mpi_function) AND calls IS NOT 0
               UNION ALL
               SELECT run, rank, function, NULL, self_us / 1e6, NULL
               FROM ranked CROSS JOIN sample_stack USING (thread) JOIN entered USING (stack))
         JOIN mpi_function USING (function)
         WHERE NOT is_aside
         GROUP BY run, rank, function)
SELECT run, rank, nullif(sum(iif(exact, probed_s, max(probed_s, sampled_s))), 0) AS mpi_s,
       min(coalesce(exact, 0)) AS mpi_exact
FROM by_function
GROUP BY run, rank
