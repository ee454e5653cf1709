-- Every thread and its process, with their lives on the shared timeline
WITH callers AS MATERIALIZED (SELECT process, min(process) OVER (PARTITION BY job, rank) AS caller FROM _mpi_processes)
SELECT thread.id AS thread, process.id AS process, coalesce(caller, process.id) AS caller,
       run.id AS run, coalesce(process.rank, run.rank) AS rank, pid, tid, origin_s,
       coalesce(thread.name, 'thread') || coalesce(' ' || tid, ' (' || thread.members || ' threads)') AS name,
       origin_s + coalesce(thread.start_s, process.start_s, 0) AS start_s,
       origin_s + coalesce(thread.end_s, process.end_s, wall_s, 0) AS end_s,
       coalesce(on_cpu_s, thread.cpu_s) AS cpu_s,
       substr(coalesce(process.command, run.command), 1, 200) AS command, process.members AS processes, process.cpu_s AS process_cpu_s,
       origin_s + coalesce(process.start_s, 0) AS process_start_s,
       origin_s + coalesce(process.end_s, wall_s, 0) AS process_end_s, origin_s + coalesce(delay_s, 0) AS sampled_from_s
FROM thread JOIN process ON process.id = thread.process JOIN run ON run.id = process.run JOIN _run_origins USING (run)
LEFT JOIN callers ON callers.process = process.id
LEFT JOIN thread_time ON thread_time.thread = thread.id LEFT JOIN delayed_run ON delayed_run.run = run.id
ORDER BY coalesce(process.rank, run.rank), process.id, thread.id
