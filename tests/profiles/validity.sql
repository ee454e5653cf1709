-- After solver.sql: a verdict of each kind.
INSERT INTO experiment (run, seed, margin_pct) VALUES (1, 1, 5);
INSERT INTO verdict (run, technique, counter, runs, baseline, measured, ratio, low, high, tolerance, verdict, more_runs)
VALUES (1, 'record', 'task-clock', 9, 1000, 1010, 1.01, 0.99, 1.03, 50, 'valid', NULL),
       (1, 'record', 'page-faults', 9, 2000, 3000, 1.5, 1.4, 1.6, 100, 'perturbed', NULL),
       (1, 'record', 'context-switches', 9, 1000, 1040, 1.04, 0.98, 1.1, 50, 'inconclusive', 12);
