-- The heap by process, stack and slice of time, beside its whole figures. A process without slices has one row.
SELECT name, module, path AS file, line, stack, samples, peak_s, from_s, until_s, step_us, slices, 'process' AS grain, process AS owner,
       peak_bytes, unfreed_bytes, allocated_bytes, allocations, short_lived, step_bytes = 0 AS exact
FROM sliced_heap JOIN heap_stack USING (process, stack, holder) JOIN heap_process USING (process)
JOIN heap_holder ON heap_holder.id = holder JOIN _function_names USING (function) LEFT JOIN source_file ON source_file.id = file
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'process', process, NULL, NULL, NULL, NULL, NULL, NULL
FROM (SELECT process FROM heap_stack EXCEPT SELECT process FROM sliced_heap)
WHERE EXISTS (SELECT 1 FROM sliced_heap)
