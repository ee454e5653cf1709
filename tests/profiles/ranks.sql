-- After solver.sql: it was rank 0, and rank 1 began a second later and spent twice as long in relax.
UPDATE run SET rank = 0;
INSERT INTO run (id, kind, command, host, rank, started_at, exit_status, complete, wall_s, cpu_s)
VALUES (2, 'record', './solver big.dat', 'node2', 1, 1700000001, 0, 1, 14, 14);
INSERT INTO job (run, launch, ranks) VALUES (1, 'job', 3), (2, 'job', 3);
INSERT INTO process (id, run, pid, command) VALUES (2, 2, 100, './solver big.dat');
INSERT INTO thread (id, process, tid, name) VALUES (2, 2, 100, 'solver');
INSERT INTO probe_stat (thread, function, calls, calls_exact, calls_low, calls_high, timed_calls, time_exact, total_s, self_s)
SELECT 2, function, calls, calls_exact, calls_low, calls_high, timed_calls, time_exact, iif(function = 4, 8, total_s), self_s FROM probe_stat;
INSERT INTO sample_slice (thread, stack, start_us, length_us, cpu_us) VALUES (2, 8, 0, 8e6, 8e6);
