-- The heap's figures with their 95% intervals: by the function that holds the blocks, by its line, and by stack
WITH scopes (scope) AS (VALUES ('function'), ('line'), ('stack')),
sums AS (
    SELECT scope, name, module, file, line, stack, sum(samples) AS samples, max(step_bytes) AS step_bytes,
           iif(max(step_bytes) > 0, total(allocations) / total(samples), 0) AS step,
           total(allocations) AS allocations, total(allocations_variance) AS allocations_variance,
           total(allocated_bytes) AS allocated_bytes, total(allocated_variance) AS allocated_variance,
           iif(count(peak_bytes) = count(*), total(peak_bytes), NULL) AS peak_bytes, total(peak_variance) AS peak_variance,
           iif(count(unfreed_bytes) = count(*), total(unfreed_bytes), NULL) AS unfreed_bytes,
           total(unfreed_variance) AS unfreed_variance,
           iif(count(malloc_peak_bytes) = count(*), total(malloc_peak_bytes), NULL) AS malloc_peak_bytes,
           total(malloc_peak_variance) AS malloc_peak_variance,
           total(short_lived) AS short_lived, total(short_lived_variance) AS short_lived_variance,
           iif(total(freed) > 0.5, total(lifetimes_s) / total(freed), NULL) AS mean_lifetime_s
    FROM scopes CROSS JOIN heap_stack JOIN heap_holder ON heap_holder.id = holder JOIN _function_names USING (function)
    GROUP BY scope, name, module, iif(scope = 'line', file || ':' || line, NULL), iif(scope = 'stack', stack, NULL))
SELECT scope, name, module, file, line, stack,
       CAST(round(allocations) AS INTEGER) AS allocations, step_bytes = 0 AS allocations_exact,
       estimate_low(allocations, allocations_variance) AS allocations_low,
       estimate_high(allocations, allocations_variance, step) AS allocations_high,
       CAST(round(allocated_bytes) AS INTEGER) AS allocated_bytes, step_bytes = 0 AS allocated_bytes_exact,
       estimate_low(allocated_bytes, allocated_variance) AS allocated_bytes_low,
       estimate_high(allocated_bytes, allocated_variance, step_bytes) AS allocated_bytes_high,
       CAST(round(peak_bytes) AS INTEGER) AS peak_bytes, step_bytes = 0 AS peak_bytes_exact,
       estimate_low(peak_bytes, peak_variance) AS peak_bytes_low,
       estimate_high(peak_bytes, peak_variance, step_bytes) AS peak_bytes_high,
       CAST(round(unfreed_bytes) AS INTEGER) AS unfreed_bytes, step_bytes = 0 AS unfreed_bytes_exact,
       estimate_low(unfreed_bytes, unfreed_variance) AS unfreed_bytes_low,
       estimate_high(unfreed_bytes, unfreed_variance, step_bytes) AS unfreed_bytes_high,
       CAST(round(short_lived) AS INTEGER) AS short_lived, step_bytes = 0 AS short_lived_exact,
       estimate_low(short_lived, short_lived_variance) AS short_lived_low,
       estimate_high(short_lived, short_lived_variance, step) AS short_lived_high,
       CAST(round(malloc_peak_bytes) AS INTEGER) AS malloc_peak_bytes, step_bytes = 0 AS malloc_peak_bytes_exact,
       estimate_low(malloc_peak_bytes, malloc_peak_variance) AS malloc_peak_bytes_low,
       estimate_high(malloc_peak_bytes, malloc_peak_variance, step_bytes) AS malloc_peak_bytes_high,
       mean_lifetime_s, step_bytes = 0 AS mean_lifetime_exact, samples
FROM sums
