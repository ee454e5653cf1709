-- Performance counters, software-defined events and energy
-- text: value, unit, name, not_measured
-- flags: value_exact
-- overview: 5
-- only-if: SELECT 1 FROM counter
WITH combined AS (
    SELECT counter.id, name,
           CASE combine WHEN 'min' THEN min(value) WHEN 'max' THEN max(value) WHEN 'mean' THEN avg(value)
                        ELSE sum(value) END AS value,
           unit, min(exact) AS exact, combine <> 'mean' OR min(value) IS max(value) AS agree, count(*) AS parts,
           min(not_measured) AS not_measured, description
    FROM counter JOIN _counter_values v ON v.counter = counter.id
    GROUP BY counter.id),
-- The quartiles of several runs are those of all their values.
pooled AS MATERIALIZED (
    SELECT name || suffix AS name, CASE suffix WHEN ':Q1' THEN q1 WHEN ':MED' THEN median ELSE q3 END AS quartile,
           quartiles_exact
    FROM _sde_quartiles JOIN counter ON counter.id = counter,
         (SELECT ':Q1' AS suffix UNION ALL SELECT ':MED' UNION ALL SELECT ':Q3')),
totals AS MATERIALIZED (
    SELECT id, combined.name, iif(pooled.name IS NULL, value, quartile) AS value, unit,
           exact AND coalesce(quartiles_exact, agree) AS value_exact, not_measured, description
    FROM combined LEFT JOIN pooled ON pooled.name = combined.name AND parts > 1),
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
