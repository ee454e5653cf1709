-- Probe figures added up by function, within a scope: all, one process or one thread (its id is `owner`).
-- One unknown part makes a count unknown; parts that were not timed are taken to be like the rest,
-- unless that is under a fiftieth of the calls, or would make more than their threads' lives.
-- A part with a self time but no total is a recursion, whose calls are not like the rest.
-- A call's time is not known below the clock's resolution.
WITH sums AS (
         SELECT scope,
                CASE scope WHEN 'process' THEN thread.process WHEN 'thread' THEN thread.id END AS owner,
                function,
                iif(count(calls) = count(*), sum(calls), NULL) AS calls,
                min(calls_exact) AS calls_exact,
                sum(calls_low) AS calls_low,
                iif(count(calls_high) = count(*), sum(calls_high), NULL) AS calls_high,
                iif(50 * total(iif(total_s IS NULL, NULL, calls)) < total(calls) OR count(total_s) < count(self_s), NULL,
                    sum(total_s) * total(calls) / sum(iif(total_s IS NULL, NULL, calls))) AS total_s,
                iif(50 * total(iif(self_s IS NULL, NULL, calls)) < total(calls), NULL,
                    sum(self_s) * total(calls) / sum(iif(self_s IS NULL, NULL, calls))) AS self_s,
                50 * total(iif(mean_s IS NULL, NULL, calls_low)) >= total(calls_low) AS is_covered,
                iif(count(self_s) < count(*) AND count(end_s - start_s) = count(*),
                    total(iif(calls IS 0, 0, end_s - start_s)), NULL) AS limit_s,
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
         GROUP BY scope, owner, function),
     judged AS (
         SELECT *, coalesce(coalesce(total_s, self_s) <= limit_s, 1) AS fits,
                (SELECT coalesce(max(resolution_s), 0) FROM probe_clock) AS resolution_s
         FROM sums)
SELECT scope, owner, function, calls, calls_exact, calls_low, calls_high, timed_calls, time_exact,
       time_exact AND coalesce(total_s >= calls * resolution_s, 1) AS probe_total_exact,
       probe_self_exact AND coalesce(self_s >= calls * resolution_s, 1) AS probe_self_exact,
       iif(fits, total_s, NULL) AS total_s,
       iif(fits AND NOT coalesce(self_s > total_s + 1e-12, 0), self_s, NULL) AS self_s,
       iif(fits AND is_covered AND mean_s >= resolution_s, mean_s, NULL) AS mean_s,
       iif(min_s >= resolution_s, min_s, NULL) AS min_s,
       iif(is_covered AND median_s >= resolution_s, median_s, NULL) AS median_s,
       iif(is_covered AND p99_s >= resolution_s, p99_s, NULL) AS p99_s,
       iif(max_s >= resolution_s, max_s, NULL) AS max_s,
       CASE WHEN NOT fits THEN 'the probes'' time, which came to more than its threads'' lives'
            WHEN self_s > total_s + 1e-12 THEN 'the probes'' self time, which came to more than the total' END AS withheld
FROM judged
