-- Sampled time by caller and callee. A call that recurs within one stack counts once, inlined or not.
WITH RECURSIVE frames(leaf, parent, function) AS (
    SELECT id, parent, function FROM stack WHERE id IN (SELECT stack FROM sample_stack)
    UNION ALL
    SELECT leaf, iif(stack.parent < stack.id, stack.parent, NULL), stack.function
    FROM frames JOIN stack ON stack.id = frames.parent
)
SELECT caller, callee, sum(samples) AS samples, sum(self_s) AS total_s, sum(iif(is_inlined, self_s, NULL)) AS inlined_s
FROM (SELECT leaf, coalesce(above.origin, stack.function) AS caller, coalesce(below.origin, frames.function) AS callee,
             min(below.origin IS NOT NULL) AS is_inlined
      FROM frames JOIN stack ON stack.id = frames.parent
      LEFT JOIN inlined_copy above ON above.function = stack.function
      LEFT JOIN inlined_copy below ON below.function = frames.function
      GROUP BY 1, 2, 3)
JOIN _stack_self ON stack = leaf
GROUP BY caller, callee
