-- After solver.sql: relax takes 2 s more and is called 100 times more, and dot's count moves within its interval.
UPDATE run SET wall_s = 12.24, cpu_s = 12;
UPDATE sample_stack SET samples = 600, self_us = 6e6 WHERE stack = 8;
UPDATE sample_function SET total_samples = total_samples + 200, total_us = total_us + 2e6 WHERE function IN (1, 3, 4);
UPDATE sample_function SET self_samples = 600, self_us = 6e6 WHERE function = 4;
UPDATE sample_function SET self_samples = 510, self_us = 5.1e6 WHERE function = 5;
UPDATE probe_stat SET calls = 500, calls_low = 500, calls_high = 500 WHERE function = 4;
UPDATE probe_stat SET calls = 53000, calls_low = 51000, calls_high = 55000 WHERE function = 5;
