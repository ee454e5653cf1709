-- Stacks by the bytes never freed
SELECT thread, stack, samples, unfreed_bytes AS value
FROM heap_stack LEFT JOIN (SELECT process, min(id) AS thread FROM thread GROUP BY process) USING (process)
