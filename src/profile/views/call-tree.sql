-- Sampled CPU time by call path, outermost first; --sort is not useful here
-- text: total_pct, total_s, self_s, tree
-- flags: total_exact, self_exact
WITH RECURSIVE
upwards(stack, samples, total_s) AS (
    SELECT stack, samples, self_s FROM _stack_self
    UNION ALL
    SELECT parent, samples, total_s FROM upwards JOIN stack ON id = upwards.stack WHERE parent < id
),
totals AS MATERIALIZED (
    SELECT id, parent, function, sum(samples) AS samples, sum(total_s) AS total_s
    FROM upwards JOIN stack ON id = upwards.stack GROUP BY id
),
-- The deepest row in the queue comes next, which makes the walk depth-first.
walk(id, parent, function, samples, total_s, depth) AS (
    SELECT *, 0 FROM totals WHERE parent IS NULL
    UNION ALL
    SELECT totals.*, depth + 1 FROM walk JOIN totals ON totals.parent = walk.id
    ORDER BY 6 DESC, 5 DESC
    LIMIT -1 -- Without a limit, SQLite drops the order of a subquery in a join.
)
SELECT id AS stack, parent, depth, name, module, total_s, 0 AS total_exact,
       coalesce(own.self_s, 0.0) AS self_s, 0 AS self_exact,
       100 * total_s / (SELECT total(self_us) / 1e6 FROM sample_stack) AS total_pct, walk.samples,
       printf('%*s%s', min(depth, 200), '', name) AS tree
FROM walk CROSS JOIN _function_names USING (function) LEFT JOIN _stack_self own ON own.stack = id
