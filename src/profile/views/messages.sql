-- MPI's messages by routine, rank and peer
-- text: name, rank, direction, peer, calls, bytes
-- key: name, rank, direction, peer
SELECT routine AS name, rank, peer, direction, sum(messages) AS calls, sum(bytes) AS bytes
FROM _mpi_processes JOIN mpi_message USING (process) JOIN parallel_site ON parallel_site.id = site
GROUP BY routine, rank, peer, direction
ORDER BY 6 DESC, 5 DESC, name, rank, peer
