-- Performance counters, software-defined events and energy
-- text: value, unit, name, not_measured
-- flags: value_exact
-- overview: 5
SELECT name,
       CASE combine WHEN 'min' THEN min(value) WHEN 'max' THEN max(value) WHEN 'mean' THEN avg(value)
                    ELSE sum(value) END AS value,
       unit, min(exact) AS value_exact, min(not_measured) AS not_measured, description
FROM counter JOIN counter_value v ON v.counter = counter.id
WHERE thread IS NULL
  AND (process IS NULL OR (run, counter.id) NOT IN (SELECT run, counter FROM counter_value WHERE process IS NULL))
GROUP BY counter.id
ORDER BY counter.id
