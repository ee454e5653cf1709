-- Each thread's time: working, spinning in OpenMP or MPI, ready but without a core, and blocked
-- text: rank, pid, tid, running_s, spinning_s, ready_s, blocked_s, overhead_s, name
-- spare: pid, overhead_s
-- flags: running_exact, spinning_exact, ready_exact, blocked_exact, overhead_exact
SELECT pid, tid, thread.name, thread.members, coalesce(process.rank, run.rank) AS rank, thread.start_s, thread.end_s,
       max(on_cpu_s - spinning_s - overhead_s, 0.0) AS running_s,
       exact AND spinning_s + overhead_s = 0 AS running_exact,
       min(spinning_s, coalesce(on_cpu_s, spinning_s)) AS spinning_s, 0 AS spinning_exact,
       ready_s, exact AS ready_exact, blocked_s, exact AS blocked_exact,
       overhead_s, 0 AS overhead_exact, on_cpu_s AS cpu_s, samples,
       mark AS running_mark, mark AS cpu_mark
FROM thread_time JOIN thread ON thread.id = thread_time.thread JOIN process ON process.id = thread.process
JOIN run ON run.id = process.run
LEFT JOIN _perturbed ON _perturbed.name = 'task-clock'
ORDER BY process.id, thread.id
