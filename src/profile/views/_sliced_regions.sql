-- OpenMP regions by process and slice of time. Empty unless every process has slices.
SELECT site, from_s, until_s, step_us, slices, process AS owner FROM sliced_region
WHERE NOT EXISTS (SELECT process FROM openmp_region EXCEPT SELECT process FROM sliced_region)
