-- Samples added up by function
SELECT function, sum(self_samples) AS self_samples, sum(total_samples) AS total_samples,
       total(self_us) / 1e6 AS self_s, total(total_us) / 1e6 AS total_s, total(spinning_us) / 1e6 AS spinning_s
FROM sample_function
GROUP BY function
