-- Each routine of MPI: calls, bytes, and its time as waiting for a late rank and as moving data
-- text: calls, total_s, wait_s, moving_s, bytes, name
-- flags: total_exact, wait_exact, moving_exact
-- key: name
-- overview: 7
-- only-if: SELECT 1 FROM mpi_caller
SELECT name, sum(calls) AS calls, sum(total_s) AS total_s, min(total_exact) AS total_exact, sum(wait_s) AS wait_s,
       0 AS wait_exact, sum(moving_s) AS moving_s, 0 AS moving_exact, sum(bytes) AS bytes
FROM view_mpi_sites
GROUP BY name
ORDER BY 3 DESC, name
