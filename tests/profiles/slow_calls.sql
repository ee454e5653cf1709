-- After solver.sql: a call of solve ran for 2 s in dot.
INSERT INTO slow_call (id, thread, tid, function, stack, start_s, seconds, finished) VALUES (1, 1, 100, 3, 4, 3, 2, 1);
INSERT INTO slow_call_part VALUES (1, 0, 'running', 5, 2);
