-- MPI's messages by routine and size
-- key: name, direction, from_bytes
SELECT routine AS name, direction, (1 << size_class) / 2 AS from_bytes, (1 << size_class) - 1 AS to_bytes,
       sum(messages) AS calls, sum(bytes) AS bytes
FROM mpi_message JOIN parallel_site ON parallel_site.id = site
GROUP BY routine, direction, size_class
ORDER BY name, direction, size_class
