-- The time that measuring added, by source and interval
SELECT start_s, end_s, source, added_s, 100 * added_s / nullif(max(end_s - start_s - added_s, 0), 0) AS overhead_pct, run
FROM overhead
ORDER BY run, start_s, source
