-- Named regions: NVTX ranges, and TornadoVM's task graphs
-- text: count, total_s, mean_s, max_s, energy_j, name
-- flags: energy_j_exact
-- overview: 22
-- only-if: SELECT 1 FROM device_work
SELECT name, sum(count) AS count, sum(total_s) AS total_s, sum(total_s) / sum(timed) AS mean_s,
       min(min_s) AS min_s, max(max_s) AS max_s, sum(energy_j * coalesce(share, 1)) AS energy_j, 0 AS energy_j_exact
FROM device_work LEFT JOIN _energy_shares shares ON shares.run = device_work.run AND shares.device IS NULL
WHERE kind = 'region'
GROUP BY name
ORDER BY total_s DESC, name
