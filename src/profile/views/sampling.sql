-- How many samples were taken, and how many were cut short or lost
-- flags: kernel_sampled
-- layout: record
SELECT min(sampler) AS sampler, sum(samples) AS samples, sum(sampled_s) AS sampled_s,
       sum(samples) / sum(sampled_s) AS mean_hz, sum(truncated) AS truncated, sum(lost) AS lost,
       sum(overhead_s) AS overhead_s, min(kernel_sampled) AS kernel_sampled
FROM sample_run
GROUP BY NULL
