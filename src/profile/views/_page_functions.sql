-- The names in sampled stacks, and in the stacks behind device work
SELECT function, name, module FROM _function_names
WHERE function IN (SELECT function FROM stack UNION SELECT function FROM device_frame)
