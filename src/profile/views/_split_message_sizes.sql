-- The view `message-sizes` by process
SELECT routine AS name, direction, (1 << size_class) / 2 AS from_bytes, (1 << size_class) - 1 AS to_bytes,
       'process' AS grain, process AS owner, sum(bytes) AS bytes, sum(messages) AS calls
FROM mpi_message JOIN parallel_site ON parallel_site.id = site
GROUP BY routine, direction, size_class, process
