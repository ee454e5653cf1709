-- What the timeline's events are, and their totals before it was thinned
SELECT work.id AS work, work.run, kind, work.name, detail, call, device.name AS device, ordinal, api,
       count, timed, bytes AS total_bytes, total_s, dispatch_s, energy_j * coalesce(share, 1) AS energy_j
FROM device_work work LEFT JOIN device ON device.id = work.device
LEFT JOIN _energy_shares shares ON shares.device = work.device
