-- Device buffers and imported objects: their sizes, lifetimes and traffic
-- text: bytes, allocated_s, freed_s, allocated_step, freed_step, uploads, upload_bytes, downloads, download_bytes, name
-- spare: freed_step, allocated_step, download_bytes, upload_bytes, freed_s, allocated_s
SELECT name, bytes, allocated_s, freed_s, allocated_step, freed_step, uploads, upload_bytes, downloads, download_bytes
FROM device_buffer
ORDER BY upload_bytes + download_bytes DESC, bytes DESC, id
