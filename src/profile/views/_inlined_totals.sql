-- Samples in inlined copies, added up by function
SELECT function, sum(total_samples) AS inlined_samples, total(total_us) / 1e6 AS inlined_s
FROM sample_inlined
GROUP BY function
