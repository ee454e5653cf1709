-- After cache.sql: the misses of relax are in two arrays.
INSERT INTO cache_object (id, run, kind, name, module, size_bytes) VALUES (1, 1, 'variable', 'grid', 1, 1 << 20), (2, 1, 'variable', 'weights', 1, 4096);
INSERT INTO cache_data (object, function, file, line, Dr, D1mr, DLmr, Dw, D1mw, DLmw, refs_low, refs_high, cold, conflict, conflict_low,
                        conflict_high, fetched_bytes, sampled_bytes, used_bytes, used_low, used_high)
VALUES (1, 4, 1, 2, 600, 150, 9, 200, 30, 0, 800, 800, 20, 100, 100, 100, 11520, 11520, 1440, 1440, 1440),
       (2, 4, 1, 1, 100, 10, 1, 0, 0, 0, 100, 100, 10, 0, 0, 0, 640, 640, 640, 640, 640);
