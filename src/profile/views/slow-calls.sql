-- The slowest calls of the functions that -f named, and where their time went
-- text: seconds, start_s, tid, name, spent_in, callers, judged
-- spare: tid, callers
-- flags: seconds_exact, finished
WITH RECURSIVE
above(call, at, stack, callers, depth) AS (
    SELECT id, stack, NULL, NULL, 0 FROM slow_call
    UNION ALL
    SELECT call, parent, name || coalesce(';' || above.stack, ''),
           iif(depth BETWEEN 1 AND 4 AND NOT is_plumbing, coalesce(callers || ' < ', '') || name, callers), depth + 1
    FROM above CROSS JOIN _frame_names ON id = at),
parts AS MATERIALIZED (
    SELECT call, position, part.stack, slow_call.function, site.function AS waiter, coalesce(kind, state) AS label,
           100 * part.seconds / slow_call.seconds AS share
    FROM slow_call_part part CROSS JOIN slow_call ON slow_call.id = call CROSS JOIN thread ON thread.id = thread
    CROSS JOIN process ON process.id = process
    LEFT JOIN wait_site site ON site.run = process.run AND site.stack = part.stack
    WHERE share >= 5),
-- From the part's stack up to the call, without the frames in the C library through which it waits.
below(call, position, label, share, function, at, waiter, path) AS (
    SELECT call, position, label, share, function, stack, waiter, NULL FROM parts
    UNION ALL
    SELECT call, position, label, share, below.function,
           iif(stack.function != below.function, parent, NULL), nullif(waiter, stack.function),
           CASE WHEN stack.function = below.function THEN coalesce(path, name)
                WHEN waiter != stack.function THEN NULL
                ELSE name || coalesce(' > ' || path, '') END
    FROM below CROSS JOIN _frame_names stack ON id = at),
spent AS MATERIALIZED (
    SELECT call, group_concat(words, ', ') AS spent_in
    FROM (SELECT call, coalesce(path || ' ', '') || printf('[%s] %.0f%%', label, total(share)) AS words FROM below
          WHERE at IS NULL GROUP BY call, path, label ORDER BY call, total(share) DESC, min(position) LIMIT -1)
    GROUP BY call),
states AS MATERIALIZED (
    SELECT call, total(seconds * (state = 'running')) AS running_s, total(seconds * (state = 'blocked')) AS blocked_s,
           total(seconds * (state = 'ready')) AS ready_s
    FROM slow_call_part GROUP BY call),
stacks AS MATERIALIZED (SELECT call, stack, callers FROM above WHERE at IS NULL)
SELECT names.name, module, slow_call.start_s, seconds, low_s IS NULL AND finished AS seconds_exact,
       coalesce(low_s, seconds) AS low_s, iif(finished, coalesce(high_s, seconds), NULL) AS high_s, finished,
       pid, slow_call.tid, running_s, blocked_s, ready_s, spent_in, stacks.stack, callers,
       CASE WHEN reach.function IS NULL THEN NULL
            WHEN least_s IS NULL THEN 'only timed calls'
            ELSE printf('timed calls, and others over %.0f ms%s', max(1e3 * least_s, 1),
                        iif(few_samples, ' that waited or were sampled', '')) END AS judged
FROM slow_call CROSS JOIN thread ON thread.id = thread CROSS JOIN process ON process.id = process
CROSS JOIN _function_names names USING (function)
LEFT JOIN slow_call_reach reach ON reach.run = process.run AND reach.function = slow_call.function
LEFT JOIN stacks ON stacks.call = slow_call.id LEFT JOIN spent ON spent.call = slow_call.id
LEFT JOIN states ON states.call = slow_call.id
ORDER BY seconds DESC
