-- A run of 10 s with one thread, sampled at 100 Hz and probed. By CPU time:
--   main 10 s: setup 2 s (all in dot); solve 8 s (1 s itself, 3 s in dot, and 4 s in solve > solve > relax)
INSERT INTO run (id, kind, command, host, started_at, exit_status, complete, wall_s, cpu_s, startup_s, added_s, budget_pct)
VALUES (1, 'record', './solver big.dat', 'node1', 1700000000, 0, 1, 10.2, 10, 0, 0.2, 5);
INSERT INTO process (id, run, pid, command, start_s, end_s) VALUES (1, 1, 100, './solver big.dat', 0, 10);
INSERT INTO thread (id, process, tid, name, start_s, end_s) VALUES (1, 1, 100, 'solver', 0, 10);
INSERT INTO module (id, path, build_id, name) VALUES (1, '/opt/solver', 'aa', 'solver'), (2, '/opt/libblas.so', 'bb', 'libblas.so');
INSERT INTO function (id, module, address, name)
VALUES (1, 1, 1, 'main'), (2, 1, 2, 'setup'), (3, 1, 3, 'solve'), (4, 1, 4, 'relax'), (5, 2, 5, 'dot');

INSERT INTO probe_stat (thread, function, calls, calls_exact, calls_low, calls_high, timed_calls, time_exact, total_s, self_s, mean_s, min_s, max_s)
VALUES (1, 1, 1, 1, 1, 1, 1, 1, 10, 0, 10, 10, 10), (1, 2, 1, 1, 1, 1, 1, 1, 2, 0, 2, 2, 2),
       (1, 3, 30, 1, 30, 30, 30, 1, 8, 1, 0.8, 0.1, 2), (1, 4, 400, 1, 400, 400, 400, 1, 4, 4, 0.01, 0.005, 0.02),
       (1, 5, 50000, 0, 48000, 52000, 500, 0, 5, 5, 0.0001, 0.00005, 0.001);
INSERT INTO overhead (run, start_s, end_s, source, added_s) VALUES (1, 0, 5, 'probes', 0.05), (1, 5, 10, 'probes', 0.15);

INSERT INTO stack (id, parent, function) VALUES (1, NULL, 1), (2, 1, 2), (3, 2, 5), (4, 1, 3), (5, 4, 5), (6, 4, 3), (7, 6, 3), (8, 7, 4);
INSERT INTO sample_stack (thread, stack, samples, self_us, spinning_us)
VALUES (1, 3, 200, 2e6, 0), (1, 4, 100, 1e6, 0), (1, 5, 300, 3e6, 0), (1, 8, 400, 4e6, 0);
INSERT INTO sample_function (run, function, self_samples, total_samples, self_us, total_us, spinning_us)
VALUES (1, 1, 0, 1000, 0, 10e6, 0), (1, 2, 0, 200, 0, 2e6, 0), (1, 3, 100, 800, 1e6, 8e6, 0), (1, 4, 400, 400, 4e6, 4e6, 0),
       (1, 5, 500, 500, 5e6, 5e6, 0);
INSERT INTO sample_slice (thread, stack, start_us, length_us, cpu_us)
VALUES (1, 3, 0, 2e6, 2e6), (1, 4, 2e6, 1e6, 1e6), (1, 5, 3e6, 3e6, 3e6), (1, 8, 6e6, 4e6, 4e6);
INSERT INTO sample_run (run, sampler, kernel_sampled, samples, sampled_s, truncated, lost, overhead_s) VALUES (1, 'perf', 1, 1000, 10, 0, 0, 0);
INSERT INTO thread_time (thread, on_cpu_s, ready_s, blocked_s, exact, spinning_s, overhead_s, samples) VALUES (1, 10, 0.2, 0, 1, 0, 0, 1000);

INSERT INTO source_file (id, path) VALUES (1, '/src/solver.c'), (2, '/src/grid.h');
INSERT INTO source_text (run, file, text) VALUES (1, 1, 'void relax(void)' || char(10) || '{ sweep(); }' || char(10) || '// the end' || char(10));
INSERT INTO sample_line (run, function, file, line, samples, self_s) VALUES (1, 4, 1, 1, 20, 0.2), (1, 4, 1, 2, 280, 2.8), (1, 4, 2, 7, 50, 0.5);

INSERT INTO counter (id, name, unit) VALUES (1, 'page-faults', NULL), (2, 'sde:::CG::residual', NULL), (3, 'power:::gpu0', 'W');
INSERT INTO counter_value (run, counter, value) VALUES (1, 1, 3000), (1, 2, 0.001);
INSERT INTO counter_series (run, counter, time_s, value)
VALUES (1, 1, 0, 0), (1, 1, 2, 2200), (1, 1, 10, 3000), (1, 2, 0, 1.0), (1, 2, 5, 0.25), (1, 2, 10, 0.001), (1, 3, 0, 70), (1, 3, 10, 250);
