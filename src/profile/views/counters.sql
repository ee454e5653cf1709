-- Performance counters, software-defined events and energy
-- text: value, unit, name, not_measured
-- flags: value_exact
-- overview: 5
-- only-if: SELECT 1 FROM counter
WITH totals AS MATERIALIZED (
    SELECT counter.id, name,
           CASE combine WHEN 'min' THEN min(value) WHEN 'max' THEN max(value) WHEN 'mean' THEN avg(value)
                        ELSE sum(value) END AS value,
           unit, min(exact) AND (combine <> 'mean' OR min(value) IS max(value)) AS value_exact,
           min(not_measured) AS not_measured, description
    FROM counter JOIN counter_value v ON v.counter = counter.id
    WHERE thread IS NULL
      AND (process IS NULL OR (run, counter.id) NOT IN (SELECT run, counter FROM counter_value WHERE process IS NULL))
    GROUP BY counter.id),
inputs AS MATERIALIZED (SELECT * FROM totals JOIN _counter_kinds ON counter = id WHERE value IS NOT NULL)
SELECT name, value, unit, value_exact, not_measured, description, mark AS value_mark
FROM (SELECT * FROM totals
      UNION ALL
      SELECT NULL, ratio.name || a.mode, scale * a.value / b.value, ratio.unit, a.value_exact AND b.value_exact, NULL,
             'derived from ' || a.name || ' and ' || b.name
      FROM _counter_ratios ratio JOIN inputs a ON a.kind = numerator
      JOIN inputs b ON b.kind = denominator AND b.mode = a.mode
      WHERE b.value > 0
      GROUP BY ratio.name, a.mode)
LEFT JOIN _perturbed USING (name)
ORDER BY id IS NULL, id, name
