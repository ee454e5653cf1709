-- Sampled time by caller and callee. A call that recurs within one stack counts once.
WITH RECURSIVE frames(leaf, parent, function) AS (
    SELECT id, parent, function FROM stack WHERE id IN (SELECT stack FROM sample_stack)
    UNION ALL
    SELECT leaf, iif(stack.parent < stack.id, stack.parent, NULL), stack.function
    FROM frames JOIN stack ON stack.id = frames.parent
)
SELECT caller, callee, sum(samples) AS samples, sum(self_s) AS total_s
FROM (SELECT DISTINCT leaf, stack.function AS caller, frames.function AS callee
      FROM frames JOIN stack ON stack.id = frames.parent)
JOIN _stack_self ON stack = leaf
GROUP BY caller, callee
