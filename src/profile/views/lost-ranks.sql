-- Ranks that left no profile (missing), died of a signal (killed), or whose recording did not end (cut off)
WITH present AS MATERIALIZED (
         SELECT launch, array_task, ranks, rank,
                CASE WHEN NOT min(complete) THEN 'cut off' WHEN max(exit_status) > 128 THEN 'killed' END AS fate
         FROM _ranks JOIN job USING (run)
         -- With -p, the user chose the ranks.
         WHERE run NOT IN (SELECT id FROM run WHERE complete AND exit_status IS NULL AND rank IS NULL)
         GROUP BY launch, rank),
     -- A rank past the last closes the final gap.
     fenced AS (SELECT launch, array_task, rank FROM present
                UNION SELECT launch, array_task, ranks FROM present WHERE ranks IS NOT NULL),
     gap AS (SELECT launch, array_task, lag(rank, 1, -1) OVER (PARTITION BY launch ORDER BY rank) + 1 AS first_rank,
                    rank - 1 AS last_rank
             FROM fenced),
     ended AS (SELECT *, rank - row_number() OVER (PARTITION BY launch, fate ORDER BY rank) AS stretch
               FROM present WHERE fate IS NOT NULL)
SELECT 'missing' AS fate, first_rank, last_rank, launch, array_task FROM gap WHERE first_rank <= last_rank
UNION ALL
SELECT fate, min(rank), max(rank), launch, array_task FROM ended GROUP BY launch, fate, stretch
ORDER BY launch, fate DESC, first_rank
