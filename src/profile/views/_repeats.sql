-- Runs that were started together, as the ranks of a job or the tasks of an array are, make one repeat
SELECT run.id AS run, kind, command, complete, exit_status,
       min(run.id) OVER (PARTITION BY CASE WHEN array_task IS NOT NULL THEN 'array'
                                           WHEN rank IS NOT NULL THEN 'launch ' || coalesce(launch, '')
                                           ELSE run.id END) AS repeat
FROM run LEFT JOIN _launches ON run = run.id
WHERE kind <> 'check' OR NOT EXISTS (SELECT 1 FROM run WHERE kind <> 'check')
