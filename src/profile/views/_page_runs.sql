-- How, where and when the profile was made
SELECT group_concat(DISTINCT kind) AS kinds, count(*) AS runs, min(host) AS host, count(DISTINCT host) AS hosts,
       min(started_at) AS started_at, max(tare_version) AS tare_version, (SELECT command FROM run ORDER BY id) AS command,
       (SELECT max(margin_pct) FROM experiment) AS margin_pct
FROM run
