-- The view `counters-by-function` by run, without its ratios
SELECT counter.name AS counter, code.name, module, unit, mark AS self_mark, mark AS total_mark, 'run' AS grain, run AS owner,
       self, exact AS self_exact, total, exact AS total_exact
FROM counter_function JOIN counter ON counter.id = counter_function.counter JOIN _function_names code USING (function)
LEFT JOIN _perturbed ON _perturbed.name = counter.name
