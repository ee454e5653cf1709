-- The views `heap-lines` and `heap` by process
SELECT name, module, path AS file, line, 'process' AS grain, process AS owner,
       round(sum(peak_bytes)) AS peak_bytes, max(step_bytes) = 0 AS peak_bytes_exact,
       round(sum(unfreed_bytes)) AS unfreed_bytes, max(step_bytes) = 0 AS unfreed_bytes_exact,
       round(sum(allocated_bytes)) AS allocated_bytes, max(step_bytes) = 0 AS allocated_bytes_exact,
       round(sum(allocations)) AS allocations, max(step_bytes) = 0 AS allocations_exact,
       round(sum(short_lived)) AS short_lived, max(step_bytes) = 0 AS short_lived_exact
FROM heap_stack JOIN heap_holder ON heap_holder.id = holder JOIN _function_names USING (function)
LEFT JOIN source_file ON source_file.id = file
GROUP BY process, holder
