-- The host stacks behind device work, parents first
SELECT id, parent, function FROM device_frame ORDER BY id
