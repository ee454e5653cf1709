-- The view `advice` by run
SELECT kind, subject, evidence || ' ' || remedy AS message, 'run' AS grain, run AS owner, saving_s, occurrences
FROM advice ORDER BY occurrences DESC
