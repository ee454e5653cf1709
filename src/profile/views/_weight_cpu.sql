-- Stacks by CPU time, in nanoseconds
SELECT thread, stack, samples, 1e3 * self_us AS value FROM sample_stack
