-- Each thread's waits, with their sites
SELECT thread, run, stack, function, kind, system_call, object, threads, idle, observations,
       certain_us / 1e6 AS certain_s, estimated_us / 1e6 AS estimated_s, variance
FROM wait_stack CROSS JOIN thread ON thread.id = thread CROSS JOIN process ON process.id = process
CROSS JOIN wait_site USING (run, stack)
