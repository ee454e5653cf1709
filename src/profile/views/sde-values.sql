-- The values of each recorder of software-defined events, in order; a long one is thinned
-- text: position, value, hex, pid, name
SELECT name, pid, position, value, hex
FROM sde_value v
JOIN sde_recorder r ON r.id = v.recorder
JOIN counter ON counter.id = r.counter
JOIN process ON process.id = r.process
ORDER BY counter.id, r.id, position
