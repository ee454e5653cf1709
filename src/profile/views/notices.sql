-- What tare could not measure, and why
SELECT message FROM notice GROUP BY message ORDER BY min(rowid)
