-- The stack of each thread over time, running or waiting. Slices of the two kinds may overlap.
SELECT thread, stack, start_us, length_us FROM _timeline_slices
UNION ALL SELECT thread, stack, start_us, length_us FROM _timeline_waits
ORDER BY thread, start_us
