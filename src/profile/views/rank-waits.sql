-- Who waits for whom
-- text: rank, late_rank, wait_s
-- flags: wait_exact
-- key: rank, late_rank
SELECT rank, late_rank, total(wait_s) AS wait_s, 0 AS wait_exact
FROM _mpi_pair_waits
GROUP BY rank, late_rank
ORDER BY 3 DESC, rank, late_rank
