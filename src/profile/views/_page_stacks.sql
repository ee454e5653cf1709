-- Sampled stacks, parents first
SELECT id, parent, function, self_s FROM stack LEFT JOIN _stack_self ON stack = id ORDER BY id
