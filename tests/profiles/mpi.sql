-- After ranks.sql: rank 0 waits 4 s in solve for 1 MiB from rank 1, and a region in relax loses a quarter to imbalance.
UPDATE job SET ranks = 2;
UPDATE process SET start_s = 0, end_s = 14;
INSERT INTO parallel_site (id, routine, function, file, line) VALUES (1, 'MPI_Recv', 3, 1, 2), (2, 'MPI_Send', 3, 1, 3), (3, NULL, 4, 1, 1);
INSERT INTO mpi_caller VALUES (1, 0, 2, 4, 1, 1), (2, 1, 2, 0.001, 1, 1);
INSERT INTO mpi_call (process, site, role, peer, size_class, calls, elapsed_ns, quick_ns)
VALUES (1, 1, 'blocked', 1, 17, 16, 4e9, 6e4), (2, 2, 'blocked', 0, 17, 16, 1e6, 6e4);
INSERT INTO mpi_message VALUES (1, 1, 'received', 1, 17, 16, 1 << 20), (2, 2, 'sent', 0, 17, 16, 1 << 20);
INSERT INTO openmp_region (process, site, entries, watched, elapsed_s, elapsed_exact, threads, working_s, barrier_s, lock_s, serial_s, nested)
VALUES (1, 3, 10, 10, 4, 1, 2, 3, 1, 0, 0.5, 0);
