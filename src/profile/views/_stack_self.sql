-- Samples added up by stack
SELECT stack, sum(samples) AS samples, total(self_us) / 1e6 AS self_s, total(spinning_us) / 1e6 AS spinning_s
FROM sample_stack
GROUP BY stack
