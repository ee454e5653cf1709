-- Where threads were blocked, and on what.

-- A call stack that waits. It ends in a function that stands for its kind, such as [lock].
CREATE TABLE wait_site (
    run INTEGER NOT NULL REFERENCES run,
    stack INTEGER NOT NULL REFERENCES stack,
    function INTEGER NOT NULL REFERENCES function,  -- the innermost outside the C library
    kind TEXT NOT NULL,              -- lock, condition, io, sleep, child or other
    system_call TEXT,
    threads INTEGER NOT NULL,        -- that were seen here
    idle INTEGER NOT NULL,           -- they wait here for work, not within it
    PRIMARY KEY (run, stack)
) WITHOUT ROWID;

-- A thread's time at a site. Between two looks that found it in one wait, the time is certain. The rest of what the
-- scheduler says it was blocked is shared out by observations.
CREATE TABLE wait_stack (
    thread INTEGER NOT NULL REFERENCES thread,
    stack INTEGER NOT NULL REFERENCES stack,
    object TEXT NOT NULL,            -- a variable, a path, a peer; empty if there is none
    observations INTEGER NOT NULL,      -- of different waits
    certain_us INTEGER NOT NULL,
    estimated_us INTEGER NOT NULL,
    variance REAL NOT NULL,          -- of the estimate, in square seconds
    PRIMARY KEY (thread, stack, object)
) WITHOUT ROWID;

-- Where the site's function makes the call that waits on an object.
CREATE TABLE wait_line (
    run INTEGER NOT NULL REFERENCES run,
    stack INTEGER NOT NULL REFERENCES stack,
    object TEXT NOT NULL,
    file INTEGER NOT NULL REFERENCES source_file,
    line INTEGER NOT NULL,
    PRIMARY KEY (run, stack, object)
) WITHOUT ROWID;

-- What each thread waited for when, thinned as sample_slice is.
CREATE TABLE wait_slice (
    thread INTEGER NOT NULL REFERENCES thread,
    stack INTEGER NOT NULL REFERENCES stack,
    start_us INTEGER NOT NULL,
    length_us INTEGER NOT NULL,
    blocked_us INTEGER NOT NULL      -- how much of the slice the thread waited
);

-- A run whose waits were looked for.
CREATE TABLE wait_run (
    run INTEGER PRIMARY KEY REFERENCES run,
    ready_stack INTEGER NOT NULL REFERENCES stack,   -- [ready] and [not seen], for the time that has no stack
    unseen_stack INTEGER NOT NULL REFERENCES stack,
    throttled_s REAL,                -- of its threads' ready time, what their cgroup's quota caused; NULL without one
    own_cpu_s REAL NOT NULL          -- that the looking took tare
);
