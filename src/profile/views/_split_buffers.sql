-- The view `buffers` by process
SELECT name, bytes, allocated_s, freed_s, allocated_step, freed_step,
       iif(process IS NULL, 'run', 'process') AS grain, coalesce(process, run) AS owner,
       upload_bytes, uploads, download_bytes, downloads
FROM device_buffer
