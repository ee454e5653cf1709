-- The view `counters` by the finest owner that each has. `part` keeps apart the values that do not add up.
SELECT counter.name, unit, not_measured, mark AS value_mark,
       CASE WHEN v.process IS NULL THEN coalesce('rank ' || run.rank, 'the whole run')
            WHEN combine != 'sum' THEN 'pid ' || pid END AS part,
       CASE depth WHEN 2 THEN 'thread' WHEN 1 THEN 'process' ELSE 'run' END AS grain,
       coalesce(v.thread, v.process, v.run) AS owner, value, exact AS value_exact
FROM (SELECT *, max(depth) OVER (PARTITION BY run, counter) AS deepest
      FROM (SELECT *, (process NOT NULL) + (thread NOT NULL) AS depth FROM counter_value)) v
JOIN counter ON counter.id = v.counter JOIN run ON run.id = v.run LEFT JOIN process ON process.id = v.process
LEFT JOIN _perturbed USING (name)
WHERE depth = deepest
ORDER BY counter.id
