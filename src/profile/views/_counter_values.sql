-- What each run adds to a counter's total: its own row where it has one, else its processes' rows
-- Runs that read one meter at the same time saw the same energy, so each adds only the time that no earlier one covers.
WITH shares AS MATERIALIZED (
    SELECT run, counter,
           max(finish - max(start, max(finish) OVER (PARTITION BY counter, host, identity ORDER BY start, run
                                                     ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)), 0)
           / (finish - start) AS share
    FROM _meter_readings)
SELECT counter, coalesce(value * share, value) AS value, exact, not_measured
FROM counter_value LEFT JOIN shares USING (run, counter)
WHERE thread IS NULL
  AND (process IS NULL OR (run, counter) NOT IN (SELECT run, counter FROM counter_value WHERE process IS NULL))
