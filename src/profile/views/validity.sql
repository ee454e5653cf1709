-- Which counters each way of measuring leaves as they were
-- text: counter, technique, baseline, measured, unit, ratio, low, high, verdict
-- spare: baseline, measured, unit
-- overview: 20
-- key: technique, counter
-- compare: ratio
SELECT technique, counter, baseline, measured, unit, ratio, low, high, verdict,
       runs, more_runs, tolerance, noise_pct, not_measured
FROM verdict
ORDER BY rowid
