-- Each rank's waiting in all
-- kept: job INT, rank INT, all_s, UNIQUE (job, rank)
SELECT job, rank, total(wait_s) FROM _mpi_waits GROUP BY job, rank
