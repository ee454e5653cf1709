-- Blocked time by function, kind and object; threads that wait for work come last
-- text: wait_s, kind, name, object, system_call, idle, callers
-- spare: system_call, idle
-- flags: idle, wait_exact
-- The line and the callers are those of the stack that waited longest. A wait can hide in any gap between looks.
WITH by_stack AS (
    SELECT stack, function, kind, system_call, object, idle, max(threads) AS threads, sum(observations) AS observations,
           total(certain_s) AS certain_s, total(estimated_s) AS estimated_s, total(variance) AS variance
    FROM _wait_rows GROUP BY stack, object, idle),
sums AS (
    SELECT function, kind, system_call, object, idle, max(threads) AS threads, total(observations) AS observations,
           arg_max(certain_s + estimated_s, stack) AS stack, total(certain_s) AS certain_s,
           total(estimated_s) AS estimated_s, total(variance) AS variance
    FROM by_stack GROUP BY function, kind, system_call, object, idle)
SELECT name, module, kind, nullif(object, '') AS object, system_call, certain_s + estimated_s AS wait_s, 0 AS wait_exact,
       certain_s + min(estimate_low(1e6 * estimated_s, 1e12 * variance) / 1e6, estimated_s) AS wait_low_s,
       certain_s + max(estimate_high(1e6 * estimated_s, 1e12 * variance, 1e6 * gap_s) / 1e6, estimated_s) AS wait_high_s,
       idle, threads, CAST(observations AS INTEGER) AS observations, path AS file, line, callers
FROM sums CROSS JOIN (SELECT total(variance) / max(total(estimated_s), 1e-9) AS gap_s FROM by_stack WHERE NOT idle)
JOIN _function_names USING (function) LEFT JOIN _wait_paths USING (stack)
LEFT JOIN (SELECT stack, object, file, line FROM wait_line GROUP BY stack, object) lines USING (stack, object)
LEFT JOIN source_file ON source_file.id = lines.file
WHERE wait_s > 0
ORDER BY idle, wait_s DESC
