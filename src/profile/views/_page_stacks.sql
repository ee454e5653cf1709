-- All stacks, parents first
SELECT id, parent, function FROM stack ORDER BY id
