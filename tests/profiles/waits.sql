-- For `solver`: its thread was blocked for 4 s. setup waited 1 s for a lock, solve 2 s for a file, and 1 s was not seen.
UPDATE thread_time SET blocked_s = 4;
INSERT INTO module (id, path, build_id, name) VALUES (90, '[waiting]', '', '[waiting]');
INSERT INTO function (id, module, address, name)
VALUES (90, 90, 0, '[lock]'), (91, 90, 0, '[io]'), (92, 90, 0, '[ready]'), (93, 90, 0, '[not seen]');
INSERT INTO stack (id, parent, function) VALUES (90, 2, 90), (91, 4, 91), (92, NULL, 92), (93, NULL, 93);
INSERT INTO wait_site VALUES (1, 90, 2, 'lock', 'futex', 1, 0), (1, 91, 3, 'io', 'read', 1, 0);
INSERT INTO wait_stack VALUES (1, 90, 'grid_lock', 1, 1e6, 0, 0), (1, 91, '/data/big.dat', 100, 1e6, 1e6, 0.01);
INSERT INTO wait_slice VALUES (1, 90, 10e6, 1e6, 1e6), (1, 91, 11e6, 2e6, 2e6);
INSERT INTO wait_run VALUES (1, 92, 93, NULL, 0.01);
INSERT INTO wait_line VALUES (1, 91, '/data/big.dat', 1, 2);
