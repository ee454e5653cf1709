-- The waits that hold work up most
-- text: wait_s, kind, system_call, name, object, callers
-- flags: wait_exact
-- overview: 4
-- only-if: SELECT 1 FROM wait_site WHERE NOT idle
SELECT name, module, kind, system_call, object, wait_s, wait_exact, callers FROM view_waits
WHERE NOT idle AND wait_s >= 0.02 * (SELECT max(wall_s) FROM run)
LIMIT 6
