-- Samples added up by function
SELECT function, sum(self_samples) AS self_samples, sum(total_samples) AS total_samples,
       sum(self_s) AS self_s, sum(total_s) AS total_s, sum(spinning_s) AS spinning_s
FROM sample_function
GROUP BY function
