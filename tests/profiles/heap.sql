-- After solver.sql: setup holds 2 MiB at the peak, and solve 1 MiB of the 8 MiB that it allocates.
INSERT INTO resident_peak VALUES (1, 5 << 20, 1);
INSERT INTO resident_step VALUES (1, 0, 2, 4 << 20, 2 << 20), (1, 2, 10, 5 << 20, 3 << 20);
INSERT INTO heap_run VALUES (1, 1, 0);
INSERT INTO heap_process VALUES (1, 3, 0);
INSERT INTO heap_holder VALUES (1, 1, 2, 1, 2), (2, 1, 3, 1, 1);
INSERT INTO heap_stack (process, stack, holder, samples, step_bytes, allocations, allocations_variance, allocated_bytes,
                        allocated_variance, peak_bytes, peak_variance, unfreed_bytes, unfreed_variance, short_lived,
                        short_lived_variance, freed, lifetimes_s)
VALUES (1, 2, 1, 1, 0, 1, 0, 2 << 20, 0, 2 << 20, 0, 2 << 20, 0, 0, 0, 0, 0), (1, 4, 2, 8, 0, 8, 0, 8 << 20, 0, 1 << 20, 0, 0, 0, 0, 0, 8, 8);
