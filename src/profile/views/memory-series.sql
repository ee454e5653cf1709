-- Resident size and heap over time: the highest in each step. The gap is below 0 while blocks lie untouched
-- text: pid, start_s, end_s, resident_bytes, heap_bytes, gap_bytes
-- flags: heap_bytes_exact, gap_bytes_exact
SELECT pid, coalesce(process.rank, run.rank) AS rank, host, step.start_s, step.end_s, resident_bytes,
       heap_bytes, exact AS heap_bytes_exact, resident_bytes - heap_bytes AS gap_bytes, exact AS gap_bytes_exact
FROM resident_step step JOIN process ON process.id = step.process JOIN run ON run.id = process.run
LEFT JOIN heap_run USING (run)
ORDER BY process.id, step.start_s
