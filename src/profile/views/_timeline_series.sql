-- Every figure that varies over time, point by point. A reading holds at time_s; a step holds until end_s.
WITH origins AS MATERIALIZED (SELECT * FROM _run_origins),
points (kind, name, unit, run, owner, time_s, end_s, value) AS (
    SELECT CASE WHEN name GLOB 'power:::*' THEN 'power' WHEN name GLOB 'sde:::*' THEN 'event' ELSE 'counter' END,
           name || coalesce(mark, ''), unit, series.run, 'pid ' || pid, time_s, NULL, value
    FROM counter_series series JOIN counter ON counter.id = series.counter LEFT JOIN process ON process.id = series.process
    LEFT JOIN _perturbed USING (name)
    UNION ALL
    SELECT 'device', name || ' ' || ordinal || ' busy', '%', run, NULL, start_s, end_s,
           min(100 * (kernel_s + transfer_s) / (end_s - start_s), 100)
    FROM device_activity JOIN device ON device.id = device_activity.device
    UNION ALL
    SELECT 'memory', kind.name, 'bytes', run, 'pid ' || pid, step.start_s, step.end_s,
           iif(kind.name = 'heap', heap_bytes, resident_bytes)
    FROM resident_step step JOIN process ON process.id = step.process, (SELECT 'resident' AS name UNION ALL SELECT 'heap') kind
    UNION ALL
    SELECT 'cache', column1, iif(column1 = 'instructions', '/s', 'MPKI'), run, NULL, start_s, end_s,
           CASE column1 WHEN 'instructions' THEN instructions / (end_s - start_s)
                        WHEN 'D1 misses' THEN 1e3 * d1_misses / instructions ELSE 1e3 * ll_misses / instructions END
    FROM _cache_phases, (VALUES ('instructions'), ('D1 misses'), ('LL misses')) WHERE has_caches OR column1 = 'instructions'
    UNION ALL
    SELECT 'overhead', 'overhead', '%', run, NULL, start_s, end_s,
           100 * sum(added_s) / max(end_s - start_s - sum(added_s), 1e-6)
    FROM overhead GROUP BY run, start_s, end_s)
SELECT points.kind, name, unit,
       nullif(trim(coalesce('rank ' || rank, iif((SELECT count(*) FROM origins) > 1, 'run ' || run.id, ''))
                   || coalesce(' ' || owner, '')), '') AS owner,
       origin_s + time_s AS time_s, origin_s + end_s AS end_s, value
FROM points JOIN origins USING (run) JOIN run ON run.id = points.run
WHERE typeof(value) IN ('integer', 'real')
ORDER BY points.kind, name, run.id, points.owner, points.time_s
