-- Stacks by blocked time, in nanoseconds
SELECT thread, stack, max(total(observations), 1) AS samples, 1e3 * total(certain_us + estimated_us) AS value
FROM wait_stack
GROUP BY thread, stack
