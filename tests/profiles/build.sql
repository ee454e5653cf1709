-- After solver.sql: it ran cc1 twice. The first took 4 s in parse. Of the second's 2 s, samples saw 1 s, in parse > parse_more.
UPDATE process SET cpu_s = 10;
INSERT INTO process (id, run, parent, pid, command, start_s, end_s, cpu_s)
VALUES (2, 1, 1, 201, '/usr/lib/gcc/cc1 a.c', 1, 5, 4), (3, 1, 1, 202, '/usr/lib/gcc/cc1 b.c', 5, 7, 2);
INSERT INTO thread (id, process, tid, name, start_s, end_s, cpu_s) VALUES (2, 2, 201, 'cc1', 1, 5, 4), (3, 3, 202, 'cc1', 5, 7, 2);
INSERT INTO module (id, path, build_id, name) VALUES (3, '/usr/lib/gcc/cc1', 'cc', 'cc1');
INSERT INTO function (id, module, address, name) VALUES (20, 3, 1, 'parse'), (21, 3, 2, 'parse_more');
INSERT INTO stack (id, parent, function) VALUES (20, NULL, 20), (21, 20, 21);
INSERT INTO sample_stack VALUES (2, 20, 400, 4e6, 0), (3, 21, 100, 1e6, 0);
INSERT INTO sample_function VALUES (1, 20, 400, 500, 4e6, 5e6, 0), (1, 21, 100, 100, 1e6, 1e6, 0);
INSERT INTO sample_slice VALUES (2, 20, 1e6, 4e6, 4e6), (3, 21, 5e6, 1e6, 1e6);
INSERT INTO probe_stat (thread, function, calls, calls_exact, calls_low, calls_high, timed_calls, time_exact) VALUES (3, 21, 7, 1, 7, 7, 0, 0);
