-- Every device queue, with the name of its device
SELECT device_queue.id AS queue, device.id AS device, process, device_queue.name,
       coalesce('rank ' || rank || ': ', '') || device.name || ' (' || api || ' device ' || ordinal || ')' AS device_name
FROM device_queue JOIN device ON device.id = device_queue.device JOIN run ON run.id = device.run
ORDER BY device.id, device_queue.id
