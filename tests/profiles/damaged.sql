-- After solver.sql and devices.sql: what no recording writes.
UPDATE stack SET parent = 8 WHERE id = 1;
UPDATE stack SET function = 999 WHERE id = 2;
UPDATE device_frame SET parent = 2 WHERE id = 1;
INSERT INTO sample_stack (thread, stack, samples, self_us, spinning_us) VALUES (1, 999, -5, 1e308, 0), (999, 2, 'many', 'long', 0);
INSERT INTO sample_slice (thread, stack, start_us, length_us, cpu_us) VALUES (1, 3, -1e300, 1e300, 1), (1, 999, 1, 2, 'x'), (999, 3, 5, -1, 1);
INSERT INTO device_event (work, queue, thread, call_s, start_s, end_s, level) VALUES (3, 999, 999, 1e300, -1e300, 1e300, 0), (999, 1, 1, NULL, 1, 2, 0);
INSERT INTO counter_series (run, counter, time_s, value) VALUES (1, 1, 'noon', 'some'), (1, 2, 3, 1e999);
