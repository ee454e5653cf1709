-- Stacks by elapsed time, in nanoseconds. A thread's add up to its life.
WITH clocks AS (
    SELECT thread, ready_s, blocked_s, ready_stack, unseen_stack
    FROM thread_time JOIN thread ON thread.id = thread JOIN process ON process.id = process JOIN wait_run USING (run))
SELECT * FROM _weight_cpu
UNION ALL SELECT * FROM _weight_waiting
UNION ALL SELECT thread, ready_stack, 1, 1e9 * ready_s FROM clocks WHERE ready_s > 0
UNION ALL SELECT * FROM (
    SELECT thread, unseen_stack, 1,
           1e9 * blocked_s - (SELECT 1e3 * total(certain_us + estimated_us) FROM wait_stack WHERE thread = clocks.thread) AS value
    FROM clocks)
WHERE value > 0
