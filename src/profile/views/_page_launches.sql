-- The device time of kernels and transfers, shared out over the stacks that asked for them
SELECT work, frame, iif(kind = 'transfer', 'copy ' || replace(detail, '_', ' '), name) AS name,
       total_s * weighted_s / sum(weighted_s) OVER (PARTITION BY work) AS device_s
FROM device_caller JOIN device_work ON device_work.id = work
WHERE kind IN ('kernel', 'transfer') AND weighted_s > 0
