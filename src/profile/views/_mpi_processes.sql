-- Each process that called MPI. `job` tells the launches in a profile apart. `at_once` threads were in MPI together.
-- kept: process INTEGER PRIMARY KEY, run INT, job INT, rank INT, ranks INT, host, mpi_s, mpi_exact, at_once
SELECT process, run, coalesce(job, run) AS job, coalesce(max(mpi_caller.rank), process.rank, run.rank) AS rank,
       max(ranks) AS ranks, host, total(mpi_s) AS mpi_s, min(exact) AND max(saw_init) AS mpi_exact,
       coalesce((SELECT max(threads) FROM mpi_overlap WHERE mpi_overlap.process = process.id), 1) AS at_once
FROM mpi_caller JOIN process ON process.id = process JOIN run ON run.id = run LEFT JOIN _launches USING (run)
GROUP BY process
