-- Calls and time of each function on each rank that ran it: elapsed time by probes, CPU time by samples
SELECT function, rank,
       iif(count(calls) = count(calls_exact), sum(calls), NULL) AS calls, min(calls_exact) AS calls_exact,
       sum(total_s) AS total_s, sum(self_s) AS self_s, min(time_exact) AS time_exact,
       sum(cpu_total_s) AS cpu_total_s, sum(cpu_self_s) AS cpu_self_s, total(spinning_s) AS spinning_s
FROM (SELECT function, rank, calls, calls_exact, total_s, self_s, time_exact, NULL AS cpu_total_s, NULL AS cpu_self_s,
             NULL AS spinning_s
      FROM _ranked_processes JOIN thread USING (process) CROSS JOIN probe_stat ON probe_stat.thread = thread.id
      WHERE calls IS NOT 0
      UNION ALL
      SELECT function, rank, NULL, NULL, NULL, NULL, NULL, total_s, self_s, spinning_s FROM _rank_samples)
GROUP BY function, rank
