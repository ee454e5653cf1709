-- Pauses of a JVM for garbage collection
-- text: count, total_s, mean_s, max_s, name
-- overview: 24
SELECT name, sum(count) AS count, sum(total_s) AS total_s, sum(total_s) / sum(timed) AS mean_s, max(max_s) AS max_s
FROM device_work
WHERE kind = 'pause'
GROUP BY name
ORDER BY total_s DESC
