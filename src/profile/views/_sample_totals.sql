-- Samples added up by function, and how many independent ones they are worth
SELECT function, sum(self_samples) AS self_samples, sum(total_samples) AS total_samples,
       total(self_us) / 1e6 AS self_s, total(total_us) / 1e6 AS total_s, total(spinning_us) / 1e6 AS spinning_s,
       min(sum(self_samples), coalesce(total(self_us) * total(self_us) / 1e12 / sum(self_variance), 1e99)) AS self_worth,
       min(sum(total_samples), coalesce(total(total_us) * total(total_us) / 1e12 / sum(total_variance), 1e99)) AS total_worth
FROM sample_function LEFT JOIN sample_spread USING (run, function)
GROUP BY function
