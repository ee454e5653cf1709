-- Every cost that falls to a function's own code, by source line where that is known. Lines sample only some of
-- a function's CPU time, and the rest has none.
WITH events (position, metric) AS (
         VALUES (11, 'Ir'), (12, 'I1mr'), (13, 'ILmr'), (14, 'Dr'), (15, 'D1mr'), (16, 'DLmr'), (17, 'Dw'),
                (18, 'D1mw'), (19, 'DLmw'), (20, 'Bc'), (21, 'Bcm'), (22, 'Bi'), (23, 'Bim')),
costs (position, metric, unit, function, file, line, value) AS (
    SELECT 1, 'cpu', 'nanoseconds', function, file, line, 1e9 * self_s FROM sample_line
    UNION ALL
    SELECT 1, 'cpu', 'nanoseconds', function, NULL, NULL, 1e9 * sum(self_s)
    FROM (SELECT function, self_us / 1e6 AS self_s FROM sample_stack JOIN _stack_holders USING (stack)
          UNION ALL SELECT function, -self_s FROM sample_line)
    GROUP BY function
    UNION ALL
    SELECT 2, 'elapsed', 'nanoseconds', function, NULL, NULL, 1e9 * self_s FROM _probe_totals WHERE scope = 'all'
    UNION ALL
    SELECT 3, 'calls', 'count', function, NULL, NULL, sum(calls) FROM probe_stat
    GROUP BY function HAVING count(calls) = count(*)
    UNION ALL
    SELECT position, metric, 'count', function, file, line,
           CASE metric WHEN 'Ir' THEN Ir WHEN 'I1mr' THEN I1mr WHEN 'ILmr' THEN ILmr WHEN 'Dr' THEN Dr
                       WHEN 'D1mr' THEN D1mr WHEN 'DLmr' THEN DLmr WHEN 'Dw' THEN Dw WHEN 'D1mw' THEN D1mw
                       WHEN 'DLmw' THEN DLmw WHEN 'Bc' THEN Bc WHEN 'Bcm' THEN Bcm WHEN 'Bi' THEN Bi ELSE Bim END
    FROM _cache_lines CROSS JOIN events
    UNION ALL
    SELECT 100 + counter.id, name || coalesce(mark, ''), 'count', function, NULL, NULL, self
    FROM counter_function JOIN counter ON counter.id = counter_function.counter LEFT JOIN _perturbed USING (name)
    WHERE typeof(self) = 'integer' OR self >= 1)
SELECT position, metric, unit, function, path AS file, line, CAST(round(value) AS INTEGER) AS value
FROM costs LEFT JOIN source_file ON source_file.id = costs.file
WHERE value >= 0.5 OR (position BETWEEN 11 AND 23 AND value = 0) -- Harnesses expect every simulated event.
