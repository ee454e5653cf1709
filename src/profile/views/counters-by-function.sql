-- How much of each counter fell to each function: in its own code, and with what it called
-- text: self, total, counter, name, module
-- flags: self_exact, total_exact
WITH totals AS MATERIALIZED (
    SELECT counter AS id, function, sum(self) AS self, sum(total) AS total, min(exact) AS exact
    FROM counter_function GROUP BY counter, function),
inputs AS MATERIALIZED (SELECT * FROM totals JOIN _counter_kinds ON counter = id)
SELECT counter, name, module, self, exact AS self_exact, total, exact AS total_exact, unit,
       mark AS self_mark, mark AS total_mark
FROM (SELECT id, name AS counter, function, self, total, exact, unit, self AS weight
      FROM totals JOIN counter USING (id)
      UNION ALL
      SELECT NULL, ratio.name || a.mode, a.function, scale * a.self / b.self, scale * a.total / b.total,
             a.exact AND b.exact, unit, b.self
      FROM _counter_ratios ratio JOIN inputs a ON a.kind = numerator
      JOIN inputs b ON b.kind = denominator AND b.mode = a.mode AND b.function = a.function
      GROUP BY ratio.name, a.mode, a.function)
JOIN _function_names USING (function)
LEFT JOIN (SELECT name AS counter, mark FROM _perturbed) USING (counter)
ORDER BY id IS NULL, id, counter, weight DESC, total DESC, name
