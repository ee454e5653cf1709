-- What the timeline's events are, and how many of each there were before it was thinned
SELECT id AS work, kind, name, detail, call, count FROM device_work
