-- The heap by source line
-- text: peak_bytes, unfreed_bytes, allocated_bytes, allocations, short_lived, location, name
-- flags: allocations_exact, allocated_bytes_exact, peak_bytes_exact, unfreed_bytes_exact, short_lived_exact, malloc_peak_bytes_exact, mean_lifetime_exact
-- compare: unfreed_bytes
-- key: name, module, location
SELECT name, module, path AS file, line,
       substr(path, length(rtrim(path, replace(path, '/', ''))) + 1) || ':' || line AS location,
       allocations, allocations_exact, allocations_low, allocations_high,
       allocated_bytes, allocated_bytes_exact, allocated_bytes_low, allocated_bytes_high,
       peak_bytes, peak_bytes_exact, peak_bytes_low, peak_bytes_high,
       unfreed_bytes, unfreed_bytes_exact, unfreed_bytes_low, unfreed_bytes_high,
       short_lived, short_lived_exact, short_lived_low, short_lived_high,
       malloc_peak_bytes, malloc_peak_bytes_exact, malloc_peak_bytes_low, malloc_peak_bytes_high,
       mean_lifetime_s, mean_lifetime_exact, samples
FROM _heap LEFT JOIN source_file ON source_file.id = _heap.file WHERE scope = 'line'
ORDER BY peak_bytes DESC, unfreed_bytes DESC, allocated_bytes DESC, name
