-- Time that the host spent in device calls: launching, copying, waiting, building and allocating
-- text: count, host_s, bytes, kind, name
SELECT call AS name, kind, sum(count) AS count, sum(host_s) AS host_s, sum(bytes) AS bytes
FROM device_work
WHERE call IS NOT NULL
GROUP BY call, kind
ORDER BY host_s DESC, name
