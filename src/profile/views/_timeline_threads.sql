-- Every thread, with the names of its track and of its process's group of tracks
SELECT thread.id AS thread, process.id AS process, origin_s,
       coalesce('rank ' || coalesce(process.rank, run.rank) || ': ', '') || coalesce(substr(process.command, 1, 200), 'process')
           || coalesce(' (pid ' || pid || ')', ' (' || process.members || ' processes)') AS process_name,
       coalesce(thread.name, 'thread') || coalesce(' ' || tid, ' (' || thread.members || ' threads)') AS name
FROM thread JOIN process ON process.id = thread.process JOIN run ON run.id = process.run JOIN _run_origins USING (run)
ORDER BY coalesce(process.rank, run.rank), process.id, thread.id
