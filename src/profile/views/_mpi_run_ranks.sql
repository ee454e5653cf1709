-- Each rank's figures for MPI, by the run that saw it
-- kept: run INT, rank INT, mpi_s, mpi_exact, wait_s, caused_wait_s, at_once, UNIQUE (run, rank)
SELECT run, rank, total(caller.mpi_s), min(mpi_exact), wait_s, caused_wait_s, max(caller.at_once)
FROM _mpi_processes caller LEFT JOIN _mpi_ranks USING (job, rank)
GROUP BY run, rank
