-- What each run's measuring added, as a share of the time that the command would have taken alone.
SELECT id AS run,
       100 * added_s / max(wall_s - iif(low_s IS NULL, coalesce(startup_s, 0), 0) - added_s, 1e-3) AS overhead_pct,
       100 * low_s / max(wall_s - low_s, 1e-3) AS overhead_low_pct,
       100 * high_s / max(wall_s - high_s, 1e-3) AS overhead_high_pct
FROM run LEFT JOIN added_interval ON added_interval.run = run.id
