-- Counters in each thread
-- text: pid, tid, value, unit, name, thread
-- flags: value_exact
SELECT pid, tid, thread.name AS thread, counter.name,
       CASE combine WHEN 'min' THEN min(value) WHEN 'max' THEN max(value) WHEN 'mean' THEN avg(value)
                    ELSE sum(value) END AS value,
       unit, min(exact) AS value_exact, (SELECT mark FROM _perturbed p WHERE p.name = counter.name) AS value_mark
FROM counter_value v JOIN counter ON counter.id = v.counter
JOIN thread ON thread.id = v.thread JOIN process ON process.id = thread.process
GROUP BY counter.id, thread.id
ORDER BY counter.id, process.id, thread.id
