-- Samples added up by stack
SELECT stack, sum(samples) AS samples, sum(self_s) AS self_s, sum(spinning_s) AS spinning_s
FROM sample_stack
GROUP BY stack
