-- Each run's energy from each meter, and the Unix times between which it was read
SELECT v.run, v.counter, value, host, identity, started_at + coalesce(start_s, 0) AS start,
       started_at + coalesce(end_s, wall_s) AS finish
FROM counter JOIN counter_value v ON v.counter = counter.id JOIN run ON run.id = v.run
LEFT JOIN energy_meter m ON m.run = v.run AND m.counter = v.counter
WHERE name GLOB 'energy:::*' AND value IS NOT NULL
