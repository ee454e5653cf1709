-- Each process's largest resident size and heap, and the gap between the two when the first was largest
-- text: peak_rss_bytes, peak_heap_bytes, gap_bytes, heap_peak_s, pid, command
-- flags: peak_rss_bytes_exact, peak_heap_bytes_exact, gap_bytes_exact
-- key: command
WITH heaps AS (
         SELECT process, sum(peak_bytes) AS bytes, total(peak_variance) AS variance, max(step_bytes) AS step
         FROM heap_stack GROUP BY process),
     fullest AS (SELECT process, max(resident_bytes), resident_bytes - heap_bytes AS gap FROM resident_step GROUP BY process)
SELECT pid, coalesce(process.rank, run.rank) AS rank, host, process.command,
       resident_peak.bytes AS peak_rss_bytes, resident_peak.exact AS peak_rss_bytes_exact,
       CAST(round(heaps.bytes) AS INTEGER) AS peak_heap_bytes, heap_run.exact AS peak_heap_bytes_exact,
       estimate_low(heaps.bytes, variance) AS peak_heap_bytes_low,
       estimate_high(heaps.bytes, variance, step) AS peak_heap_bytes_high,
       peak_s AS heap_peak_s, gap AS gap_bytes, heap_run.exact AS gap_bytes_exact
FROM process JOIN run ON run.id = process.run LEFT JOIN heap_run USING (run)
LEFT JOIN resident_peak ON resident_peak.process = process.id LEFT JOIN heaps ON heaps.process = process.id
LEFT JOIN heap_process ON heap_process.process = process.id LEFT JOIN fullest ON fullest.process = process.id
WHERE coalesce(resident_peak.bytes, heaps.bytes) IS NOT NULL
ORDER BY peak_rss_bytes DESC, process.id
