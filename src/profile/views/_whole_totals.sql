-- Sampled time by function, with that of its inlined copies
SELECT function, total(self_s) AS self_s, total(total_s) AS total_s
FROM (SELECT function, self_s, total_s FROM _sample_totals UNION ALL SELECT function, 0, inlined_s FROM _inlined_totals)
GROUP BY function
