-- What each run adds to a counter's total: its own row where it has one, else its processes' rows
-- Runs that read one meter at the same time saw the same energy, so each adds only the time that no earlier one covers.
WITH metered AS (
    SELECT v.run, v.counter, host, identity, started_at + coalesce(start_s, 0) AS start,
           started_at + coalesce(end_s, wall_s) AS finish
    FROM counter JOIN counter_value v ON v.counter = counter.id JOIN run ON run.id = v.run
    LEFT JOIN energy_meter m ON m.run = v.run AND m.counter = v.counter
    WHERE name GLOB 'energy:::*' AND value IS NOT NULL),
shares AS MATERIALIZED (
    SELECT run, counter,
           max(finish - max(start, max(finish) OVER (PARTITION BY counter, host, identity ORDER BY start, run
                                                     ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)), 0)
           / (finish - start) AS share
    FROM metered)
SELECT counter, coalesce(value * share, value) AS value, exact, not_measured
FROM counter_value LEFT JOIN shares USING (run, counter)
WHERE thread IS NULL
  AND (process IS NULL OR (run, counter) NOT IN (SELECT run, counter FROM counter_value WHERE process IS NULL))
