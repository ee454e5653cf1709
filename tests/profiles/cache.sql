-- After solver.sql: simulated caches.
INSERT INTO cache_geometry (run, level, size_bytes, ways, line_bytes) VALUES (1, 'I1', 32768, 8, 64), (1, 'D1', 32768, 8, 64), (1, 'LL', 1048576, 16, 64);
INSERT INTO cache_line (run, function, file, line, Ir, I1mr, ILmr, Dr, D1mr, DLmr, Dw, D1mw, DLmw)
VALUES (1, 4, 1, 1, 9000, 2, 1, 100, 10, 1, 0, 0, 0), (1, 4, 1, 2, 500, 0, 0, 600, 150, 9, 200, 30, 0),
       (1, 5, NULL, NULL, 500, 0, 0, 100, 10, 0, 0, 0, 0);
INSERT INTO cache_curve (run, size_bytes, ways, refs, misses) VALUES (1, 16384, 8, 1000, 400), (1, 32768, 8, 1000, 200), (1, 65536, 8, 1000, 10);
