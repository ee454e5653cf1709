-- What could make better use of the device or the caches, by the most that it could save
-- text: saving_s, kind, subject, message
-- spare: kind
-- overview: 29
-- only-if: SELECT 1 FROM advice
WITH counted AS (
    -- A recording sees all that a log of the same run does, and more.
    SELECT * FROM advice
    WHERE run NOT IN (SELECT run FROM _counted_graphs WHERE imported AND id IN (SELECT graph FROM _task_kernels))),
ranked AS (
    SELECT kind, subject, sum(saving_s) OVER same AS saving_s, sum(occurrences) OVER same AS occurrences,
           evidence, remedy, count(*) OVER same AS processes, row_number() OVER (same ORDER BY saving_s DESC) AS place
    FROM counted WINDOW same AS (PARTITION BY kind, subject))
SELECT kind, subject, saving_s,
       iif(processes > 1, 'In one of ' || processes || ' processes: ', '') || evidence || ' ' || remedy AS message,
       occurrences, evidence, remedy
FROM ranked
WHERE place = 1
ORDER BY saving_s DESC, occurrences DESC, subject
