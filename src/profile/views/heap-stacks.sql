-- The heap by call stack, from the allocator outwards
-- text: peak_bytes, unfreed_bytes, allocated_bytes, allocations, short_lived, stack
-- flags: allocations_exact, allocated_bytes_exact, peak_bytes_exact, unfreed_bytes_exact, short_lived_exact, malloc_peak_bytes_exact, mean_lifetime_exact
-- compare: unfreed_bytes
-- key: stack
WITH RECURSIVE paths (leaf, next, path) AS (
    SELECT DISTINCT stack, stack, NULL FROM heap_stack
    UNION ALL
    SELECT leaf, iif(parent < stack.id, parent, NULL), coalesce(path || ' < ', '') || name
    FROM paths JOIN stack ON stack.id = next JOIN function ON function.id = stack.function)
SELECT path AS stack, name, module,
       allocations, allocations_exact, allocations_low, allocations_high,
       allocated_bytes, allocated_bytes_exact, allocated_bytes_low, allocated_bytes_high,
       peak_bytes, peak_bytes_exact, peak_bytes_low, peak_bytes_high,
       unfreed_bytes, unfreed_bytes_exact, unfreed_bytes_low, unfreed_bytes_high,
       short_lived, short_lived_exact, short_lived_low, short_lived_high,
       malloc_peak_bytes, malloc_peak_bytes_exact, malloc_peak_bytes_low, malloc_peak_bytes_high,
       mean_lifetime_s, mean_lifetime_exact, samples
FROM _heap JOIN paths ON leaf = _heap.stack AND next IS NULL WHERE scope = 'stack'
ORDER BY peak_bytes DESC, unfreed_bytes DESC, allocated_bytes DESC, name
