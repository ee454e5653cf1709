-- Figures by slice of time, from which the page narrows other tables' totals to a range. Rows with the same key add up.
--
-- Each table ends with the same four columns. All that a row counts happened between from_s and until_s. Slice N starts
-- at N * step_us, and long runs have wider ones. `slices` is JSON: for each slice that has anything, an array of N and
-- the figures that the table names. A process that is pooled, has not ended or is one of very many ranks may have no rows.

-- The microseconds of sample_line and of calling_line.
CREATE TABLE sliced_line (
    thread INTEGER NOT NULL REFERENCES thread,
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER NOT NULL REFERENCES source_file,
    line INTEGER NOT NULL,
    from_s REAL NOT NULL,
    until_s REAL NOT NULL,
    step_us INTEGER NOT NULL,
    slices TEXT NOT NULL
);

-- Of heap_stack: allocations, their bytes, short-lived blocks, the growth of the bytes held, and that growth up to the
-- moment at which the process held the most in the slice.
CREATE TABLE sliced_heap (
    process INTEGER NOT NULL REFERENCES process,
    stack INTEGER NOT NULL REFERENCES stack,
    holder INTEGER NOT NULL REFERENCES heap_holder,
    from_s REAL NOT NULL,
    until_s REAL NOT NULL,
    step_us INTEGER NOT NULL,
    slices TEXT NOT NULL
);

-- Of mpi_call: the calls that ended, and the microseconds spent in calls.
CREATE TABLE sliced_mpi_call (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL REFERENCES parallel_site,
    peer INTEGER,
    from_s REAL NOT NULL,
    until_s REAL NOT NULL,
    step_us INTEGER NOT NULL,
    slices TEXT NOT NULL
);

-- Of mpi_message: messages and bytes.
CREATE TABLE sliced_mpi_message (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL REFERENCES parallel_site,
    direction TEXT NOT NULL,
    peer INTEGER,
    size_class INTEGER NOT NULL,
    from_s REAL NOT NULL,
    until_s REAL NOT NULL,
    step_us INTEGER NOT NULL,
    slices TEXT NOT NULL
);

-- Of openmp_region: entries; microseconds elapsed and serial; and of the watched entries, those not working, at
-- barriers and at locks.
CREATE TABLE sliced_region (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL REFERENCES parallel_site,
    from_s REAL NOT NULL,
    until_s REAL NOT NULL,
    step_us INTEGER NOT NULL,
    slices TEXT NOT NULL
);

-- Of cache_line or instruction_line: its thirteen counts, by when they were simulated, and 0 for what is NULL there.
CREATE TABLE sliced_cache (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER REFERENCES function,  -- NULL in the one row that adds up the others
    file INTEGER REFERENCES source_file,
    line INTEGER,
    by_line INTEGER NOT NULL,        -- false in a large program, whose rows are whole functions
    from_s REAL NOT NULL,
    until_s REAL NOT NULL,
    step_us INTEGER NOT NULL,
    slices TEXT NOT NULL
);
