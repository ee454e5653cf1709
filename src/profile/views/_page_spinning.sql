-- For comparing ranks within a range: the share of a stack's samples that spent their time waiting in OpenMP or MPI
SELECT stack, total(spinning_us) / total(self_us) AS share
FROM (SELECT 1 FROM _ranked_processes LIMIT 1) CROSS JOIN sample_stack
GROUP BY stack HAVING total(spinning_us) > 0
