-- What may be wrong with each function's probe times, in seconds. Profiles from before probe_clock have no rows.
--   blur_s: the clock's resolution at each call, and the probes within those calls, as a share of their time
--   thinning_s: how much too high a total from some of the calls may be
--   summed_s: the total without the threads that timed nothing, whose calls may have been half as long
--   idle_s: for how long the threads whose calls were not all timed were off the CPU, at most
WITH clock AS MATERIALIZED (
         SELECT max(resolution_s) AS resolution_s,
                (SELECT total(added_s - startup_s) / total(wall_s) FROM run WHERE id IN (SELECT run FROM probe_clock)) AS share
         FROM probe_clock),
     thinned AS MATERIALIZED (SELECT function, total(doubt_s) AS thinning_s FROM probe_doubt GROUP BY function)
SELECT function,
       total(calls_low) * resolution_s + total(coalesce(total_s, self_s)) * max(share, 0) AS blur_s,
       coalesce(thinning_s, 0) AS thinning_s, total(total_s) AS summed_s,
       total(iif(time_exact, 0, coalesce(ready_s + blocked_s, life_s))) AS idle_s,
       total(life_s) AS life_s
FROM clock CROSS JOIN probe_stat
JOIN (SELECT thread.id AS thread, coalesce(thread.end_s - thread.start_s, wall_s * thread.members) AS life_s
      FROM thread JOIN process ON process.id = process JOIN run ON run.id = run) USING (thread)
LEFT JOIN thread_time USING (thread) LEFT JOIN thinned USING (function)
WHERE resolution_s IS NOT NULL
GROUP BY function
