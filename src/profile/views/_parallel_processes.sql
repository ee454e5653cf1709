-- Each process that used MPI or OpenMP, with its life, and the most threads that its regions had for a while
-- kept: process INTEGER PRIMARY KEY, life_s, threads, regions_s, mpi_s
WITH team AS MATERIALIZED (
         SELECT process, max(iif(elapsed_s >= longest_s / 100, threads, 1)) AS threads, total(elapsed_s) AS regions_s
         FROM (SELECT *, max(elapsed_s) OVER (PARTITION BY process) AS longest_s FROM openmp_region WHERE NOT nested)
         GROUP BY process)
SELECT process.id AS process, coalesce(end_s, wall_s) - start_s AS life_s, coalesce(threads, 1) AS threads,
       coalesce(regions_s, 0) AS regions_s, coalesce(mpi_s / at_once, 0) AS mpi_s
FROM process JOIN run ON run.id = process.run
LEFT JOIN team ON team.process = process.id LEFT JOIN _mpi_processes caller ON caller.process = process.id
WHERE caller.process NOT NULL OR threads > 1
