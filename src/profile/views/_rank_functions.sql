-- Calls and time of each function on each rank that ran it
SELECT function, rank,
       iif(count(calls) = count(*), sum(calls), NULL) AS calls, min(calls_exact) AS calls_exact,
       sum(total_s) AS total_s, sum(self_s) AS self_s, min(time_exact) AS time_exact
FROM _ranked_processes JOIN thread USING (process) CROSS JOIN probe_stat ON probe_stat.thread = thread.id
GROUP BY function, rank
