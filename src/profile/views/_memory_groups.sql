-- For each rank and each host, the most that its processes had resident together, and the most that one had
WITH origins AS MATERIALIZED (SELECT * FROM _run_origins),
members AS MATERIALIZED (
    SELECT 'rank' AS scope, rank AS name, process, run FROM _ranked_processes
    UNION ALL
    SELECT 'host', coalesce(host, ''), process.id, run FROM process JOIN run ON run.id = process.run),
changes AS (
    SELECT scope, name, origin_s + iif(sign > 0, start_s, end_s) AS time_s, sum(sign * resident_bytes) AS bytes
    FROM members JOIN origins USING (run) JOIN resident_step USING (process), (SELECT 1 AS sign UNION ALL SELECT -1)
    GROUP BY 1, 2, 3),
together AS (
    SELECT scope, name, max(bytes) AS bytes
    FROM (SELECT scope, name, sum(bytes) OVER (PARTITION BY scope, name ORDER BY time_s) AS bytes FROM changes)
    GROUP BY scope, name)
SELECT scope, name, min(host) AS host, count(*) AS processes, count(DISTINCT coalesce(process.rank, run.rank)) AS ranks,
       max(resident_peak.bytes) AS peak_rss_bytes,
       max(coalesce(together.bytes, 0), max(resident_peak.bytes)) AS together_bytes
FROM members JOIN resident_peak USING (process) JOIN process ON process.id = members.process
JOIN run ON run.id = members.run LEFT JOIN together USING (scope, name)
GROUP BY scope, name
