-- Where each run's time 0 lies on a shared timeline. Ranks of one launch keep their distance; other runs start together.
SELECT run.id AS run,
       coalesce(started_at - min(started_at) OVER (PARTITION BY coalesce(launch, run.id)), 0) AS origin_s
FROM run LEFT JOIN _launches ON run = run.id
