-- Each counter's reading over time
-- text: time_s, pid, value, unit, name
SELECT name, time_s, value, unit, pid, s.run, (SELECT mark FROM _perturbed p WHERE p.name = counter.name) AS value_mark
FROM counter_series s JOIN counter ON counter.id = s.counter LEFT JOIN process ON process.id = s.process
ORDER BY counter.id, s.run, s.process, time_s
