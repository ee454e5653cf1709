-- The launch of each run that has one. `job` is the launch's first run.
-- kept: run INTEGER PRIMARY KEY, launch, array_task, job INT
SELECT run, min(launch), min(array_task), min(run) OVER (PARTITION BY min(launch)) FROM job GROUP BY run
