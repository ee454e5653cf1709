-- Each program that ran, by its base name, with each way that it ended, and whether it lived for a tenth of a run
-- A command's own exit status is its run's.
SELECT replace(word, rtrim(word, replace(word, '/', '')), '') AS program, exit_status, max(is_long) AS is_long
FROM (SELECT substr(process.command, 1, instr(process.command || ' ', ' ') - 1) AS word,
             coalesce(failure.exit_status, 0) AS exit_status, pid AND end_s - start_s >= wall_s / 10 AS is_long
      FROM process JOIN run ON run.id = run LEFT JOIN process_failure failure ON failure.process = process.id
      WHERE parent NOT NULL OR pid IS NULL OR run.exit_status IS NULL)
GROUP BY 1, 2
