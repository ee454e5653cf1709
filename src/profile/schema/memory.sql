-- Resident sizes, as the kernel counts them, and with `tare record --heap` who allocated what.

-- A pooled row has the largest of its processes.
CREATE TABLE resident_peak (
    process INTEGER PRIMARY KEY REFERENCES process,
    bytes INTEGER NOT NULL,
    exact INTEGER NOT NULL           -- false if it may have grown after it was last read
);

-- The largest peak of the program and of the descendants that it waited for, seen or not.
CREATE TABLE reaped_peak (
    run INTEGER PRIMARY KEY REFERENCES run,
    bytes INTEGER NOT NULL
);

-- The highest sizes that were seen in each span. Long runs keep fewer, longer steps.
CREATE TABLE resident_step (
    process INTEGER NOT NULL REFERENCES process,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    resident_bytes INTEGER NOT NULL,
    heap_bytes INTEGER,
    PRIMARY KEY (process, start_s)
) WITHOUT ROWID;

CREATE TABLE heap_run (
    run INTEGER PRIMARY KEY REFERENCES run,
    exact INTEGER NOT NULL,          -- every block was recorded
    began_late INTEGER NOT NULL      -- earlier blocks are unknown
);

CREATE TABLE heap_process (
    process INTEGER PRIMARY KEY REFERENCES process,
    peak_s REAL,                     -- when its heap was largest
    was_killed INTEGER NOT NULL      -- by a signal
);

-- The code that blocks are put down to: in their stack, the innermost outside allocators.
CREATE TABLE heap_holder (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER REFERENCES source_file,
    line INTEGER
);

-- The blocks and anonymous mappings that a stack asked for. Estimates and their variances both add up; a
-- variance of 0 makes the figure exact.
CREATE TABLE heap_stack (
    process INTEGER NOT NULL REFERENCES process,
    stack INTEGER NOT NULL REFERENCES stack,
    holder INTEGER NOT NULL REFERENCES heap_holder,
    samples INTEGER NOT NULL,
    step_bytes REAL NOT NULL,        -- the most that one sample stood for; 0 if no block was left to chance
    allocations REAL NOT NULL,
    allocations_variance REAL NOT NULL,
    allocated_bytes REAL NOT NULL,
    allocated_variance REAL NOT NULL,
    peak_bytes REAL,                 -- held at the process's peak; NULL if not all frees could be seen
    peak_variance REAL,
    unfreed_bytes REAL,              -- held at its end, or at an exec; likewise
    unfreed_variance REAL,
    short_lived REAL NOT NULL,       -- blocks that were freed within a millisecond
    short_lived_variance REAL NOT NULL,
    freed REAL NOT NULL,             -- blocks
    lifetimes_s REAL NOT NULL,       -- theirs, added up
    malloc_peak_bytes REAL,          -- as peak_bytes, for a heap without its mappings
    malloc_peak_variance REAL,
    PRIMARY KEY (process, stack, holder)
) WITHOUT ROWID;
