-- Each process that belongs to a rank: by its own environment where tare followed a launcher, else by its run's
SELECT process.id AS process, run, coalesce(process.rank, run.rank) AS rank
FROM process JOIN run ON run.id = process.run
WHERE process.rank IS NOT NULL
   OR (run.rank IS NOT NULL AND run NOT IN (SELECT run FROM process WHERE rank IS NOT NULL))
