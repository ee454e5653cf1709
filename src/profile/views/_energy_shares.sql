-- The part that is its own of the energy that a device's work was given, or with no device a run's regions
-- kept: run INT, device INT, share
-- Each was given a whole meter's. Runs that read one at the same time split it evenly, and devices that were busy at
-- the same time by how busy. `own_s` is a clock that goes slower by the load.
WITH shared AS MATERIALIZED (
         SELECT device, run, host, identity, started_at, count(*) OVER (PARTITION BY host, identity) AS users
         FROM device_meter JOIN device ON device.id = device JOIN run ON run.id = run),
     uses (run, device, host, counter, identity, start, finish, load, weight) AS (
         SELECT run, NULL, host, counter, identity, start, finish, 1, value / (finish - start) FROM _meter_readings
         WHERE start < finish AND EXISTS (SELECT 1 FROM device_work WHERE kind = 'region')
         UNION ALL
         SELECT run, device, host, NULL, identity, started_at + start_s, started_at + end_s,
                min((kernel_s + transfer_s) / (end_s - start_s), 1), (kernel_s + transfer_s) / (end_s - start_s)
         FROM shared JOIN device_activity USING (device) WHERE users > 1 AND started_at NOT NULL),
     edges AS (SELECT *, iif(sign > 0, start, finish) - (SELECT min(started_at) FROM run) AS time_s
               FROM uses, (SELECT 1 AS sign UNION ALL SELECT -1)),
     steps AS (SELECT *, (time_s - lag(time_s) OVER so_far) / max(total(sign * load) OVER so_far - sign * load, 1) AS step_s
               FROM edges WINDOW so_far AS (PARTITION BY host, counter, identity ORDER BY time_s ROWS UNBOUNDED PRECEDING))
SELECT run, device, total(sign * weight * own_s) / total(sign * weight * time_s)
FROM (SELECT *, total(step_s) OVER (PARTITION BY host, counter, identity ORDER BY time_s) AS own_s FROM steps)
GROUP BY run, device
