-- Probe figures added up by function, within a scope: all, one process or one thread (its id is `owner`).
-- One unknown part makes a count unknown; parts that were not timed are taken to be like the rest,
-- unless that is under a fiftieth of the calls.
SELECT scope,
       CASE scope WHEN 'process' THEN thread.process WHEN 'thread' THEN thread.id END AS owner,
       function,
       iif(count(calls) = count(*), sum(calls), NULL) AS calls,
       min(calls_exact) AS calls_exact,
       sum(calls_low) AS calls_low,
       iif(count(calls_high) = count(*), sum(calls_high), NULL) AS calls_high,
       iif(50 * total(iif(total_s IS NULL, NULL, calls)) < total(calls), NULL,
           sum(total_s) * total(calls) / sum(iif(total_s IS NULL, NULL, calls))) AS total_s,
       iif(50 * total(iif(self_s IS NULL, NULL, calls)) < total(calls), NULL,
           sum(self_s) * total(calls) / sum(iif(self_s IS NULL, NULL, calls))) AS self_s,
       min(time_exact) AS time_exact,
       min(time_exact AND callees_exact) AS probe_self_exact,
       sum(timed_calls) AS timed_calls,
       sum(mean_s * calls_low) / sum(iif(mean_s IS NULL, NULL, calls_low)) AS mean_s,
       min(min_s) AS min_s,
       min(max(histogram_quantile(histogram, 0.5), min(min_s)), max(max_s)) AS median_s,
       min(max(histogram_quantile(histogram, 0.99), min(min_s)), max(max_s)) AS p99_s,
       max(max_s) AS max_s
FROM (SELECT column1 AS scope FROM (VALUES ('all'), ('process'), ('thread')))
CROSS JOIN probe_stat
JOIN thread ON thread.id = probe_stat.thread
GROUP BY scope, owner, function
