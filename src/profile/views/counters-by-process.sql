-- Counters in each process
-- text: pid, value, unit, name, command
-- flags: value_exact
SELECT pid, process.rank, command, name,
       CASE combine WHEN 'min' THEN min(value) WHEN 'max' THEN max(value) WHEN 'mean' THEN avg(value)
                    ELSE sum(value) END AS value,
       unit, min(exact) AS value_exact, (SELECT mark FROM _perturbed p WHERE p.name = counter.name) AS value_mark
FROM counter_value v JOIN counter ON counter.id = v.counter JOIN process ON process.id = v.process
WHERE thread IS NULL
GROUP BY counter.id, process.id
ORDER BY counter.id, process.id
