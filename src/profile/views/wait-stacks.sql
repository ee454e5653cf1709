-- Blocked time by call stack; threads that wait for work come last
-- text: wait_s, kind, system_call, idle, name, callers, object
-- spare: system_call
-- flags: idle, wait_exact
-- The object is the one that was waited for longest.
WITH by_object AS (
    SELECT stack, function, kind, system_call, idle, object, max(threads) AS threads, total(certain_s + estimated_s) AS wait_s
    FROM _wait_rows GROUP BY stack, idle, object),
by_stack AS (
    SELECT stack, function, kind, system_call, idle, object, max(wait_s), count(*) AS objects, threads, total(wait_s) AS wait_s
    FROM by_object GROUP BY stack, idle)
SELECT stack, name, module, kind, system_call,
       nullif(object, '') || iif(objects > 1, ' and ' || (objects - 1) || ' more', '') AS object,
       wait_s, 0 AS wait_exact, idle, threads, callers
FROM by_stack JOIN _function_names USING (function) LEFT JOIN _wait_paths USING (stack)
WHERE wait_s > 0
ORDER BY idle, wait_s DESC
