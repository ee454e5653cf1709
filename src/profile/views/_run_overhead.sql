-- What each run's measuring added, as a share of the time that the command would have taken alone.
-- Null where that time is lost in the ledger's error: perhaps under a twentieth of what followed the start-up.
SELECT id AS run,
       iif(is_told, 100 * added_s / max(wall_s - iif(low_s IS NULL, coalesce(startup_s, 0), 0) - added_s, 1e-3), NULL) AS overhead_pct,
       iif(is_told, 100 * low_s / max(wall_s - low_s, 1e-3), NULL) AS overhead_low_pct,
       iif(is_told, 100 * high_s / max(wall_s - high_s, 1e-3), NULL) AS overhead_high_pct
FROM (SELECT *, wall_s - coalesce(startup_s, 0) < max(0.1, 20 * (wall_s - max(added_s, coalesce(high_s, 0)))) AS is_told
      FROM run LEFT JOIN added_interval ON added_interval.run = run.id)
