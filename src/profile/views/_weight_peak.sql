-- Stacks by the bytes held at their process's peak
SELECT thread, stack, samples, peak_bytes AS value
FROM heap_stack LEFT JOIN (SELECT process, min(id) AS thread FROM thread GROUP BY process) USING (process)
