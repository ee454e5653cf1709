-- The callers of each function that waits, innermost first
WITH RECURSIVE up(stack, at, wanted, callers, depth) AS (
    SELECT DISTINCT stack, stack, function, NULL, 0 FROM wait_site
    UNION ALL
    SELECT stack, parent, nullif(wanted, function),
           iif(wanted OR is_plumbing, callers, coalesce(callers || ' < ', '') || name), depth + (wanted IS NULL)
    FROM up CROSS JOIN _frame_names ON id = at
    WHERE depth < 7)
SELECT stack, callers FROM up WHERE at IS NULL OR depth = 7 GROUP BY stack
