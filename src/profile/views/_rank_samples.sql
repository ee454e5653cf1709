-- Sampled CPU time of each function on each rank. Ranks that share a run are told apart by their threads' stacks.
WITH RECURSIVE
     leaf AS MATERIALIZED (
         SELECT rank, stack, total(self_us) / 1e6 AS self_s, total(spinning_us) / 1e6 AS spinning_s
         FROM process CROSS JOIN thread ON thread.process = process.id
         CROSS JOIN sample_stack ON sample_stack.thread = thread.id
         WHERE rank IS NOT NULL
         GROUP BY rank, stack),
     frame(stack, above, function) AS (
         SELECT id, parent, function FROM stack WHERE id IN (SELECT stack FROM leaf)
         UNION ALL
         SELECT frame.stack, parent, stack.function
         FROM frame JOIN stack ON stack.id = above AND (parent IS NULL OR parent < above))
SELECT inside.function, rank, sum(self_s) AS total_s, total(iif(stack.function = inside.function, self_s, 0)) AS self_s,
       sum(spinning_s) AS spinning_s
FROM (SELECT DISTINCT stack, function FROM frame) inside JOIN leaf USING (stack) JOIN stack ON stack.id = leaf.stack
GROUP BY inside.function, rank
UNION ALL
SELECT function, rank, total_us / 1e6, self_us / 1e6, spinning_us / 1e6
FROM run CROSS JOIN sample_function ON sample_function.run = run.id
WHERE rank IS NOT NULL AND id NOT IN (SELECT run FROM process WHERE rank IS NOT NULL)
