-- Stacks by the bytes that they allocated
SELECT thread, stack, samples, allocated_bytes AS value
FROM heap_stack LEFT JOIN (SELECT process, min(id) AS thread FROM thread GROUP BY process) USING (process)
