-- Sampled call stacks. Times are CPU time, estimated: each sample stands for the period that it ended.
-- The large tables keep whole microseconds (_us), which take a quarter of the room.

-- A call stack, as its innermost function and the stack that called it. A parent's id is below its children's.
-- Stacks that were cut short start at the function [truncated]; the kernel's frames are below [kernel].
CREATE TABLE stack (
    id INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES stack, -- NULL for the outermost frame
    function INTEGER NOT NULL REFERENCES function
);

-- The samples that found a thread with exactly this stack.
CREATE TABLE sample_stack (
    thread INTEGER NOT NULL REFERENCES thread,
    stack INTEGER NOT NULL REFERENCES stack,
    samples INTEGER NOT NULL,
    self_us INTEGER NOT NULL,
    spinning_us INTEGER NOT NULL,    -- the part of self_us spent waiting in OpenMP or MPI
    PRIMARY KEY (thread, stack)
) WITHOUT ROWID;

-- The same, by function. A recursive function counts once in a sample's total.
CREATE TABLE sample_function (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    self_samples INTEGER NOT NULL,
    total_samples INTEGER NOT NULL,
    self_us INTEGER NOT NULL,
    total_us INTEGER NOT NULL,
    spinning_us INTEGER NOT NULL,    -- the part of total_us spent waiting in OpenMP or MPI
    PRIMARY KEY (run, function)
) WITHOUT ROWID;

-- Where samples came in bursts, they are not independent: the variance of those times, in seconds squared.
CREATE TABLE sample_spread (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    self_variance REAL NOT NULL,
    total_variance REAL NOT NULL,
    PRIMARY KEY (run, function)
) WITHOUT ROWID;

-- Self time by source line. For inlined code the line is the innermost.
CREATE TABLE sample_line (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER NOT NULL REFERENCES source_file,
    line INTEGER NOT NULL,
    inlined TEXT,                    -- the inlined calls, outermost first: norm (solve.c:88) > dot (vec.h:30)
    samples INTEGER NOT NULL,
    self_s REAL NOT NULL
);

-- sample_line and calling_line by thread, for a run in which several threads were sampled.
CREATE TABLE thread_line (
    thread INTEGER NOT NULL REFERENCES thread,
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER NOT NULL REFERENCES source_file,
    line INTEGER NOT NULL,
    self_us INTEGER NOT NULL,
    native_us INTEGER NOT NULL,
    PRIMARY KEY (thread, function, file, line)
) WITHOUT ROWID;

-- What each thread did when. A thread's slices do not overlap. Long runs keep fewer, longer slices, each with
-- one of its stacks, chosen at random by weight.
CREATE TABLE sample_slice (
    thread INTEGER NOT NULL REFERENCES thread,
    stack INTEGER NOT NULL REFERENCES stack,
    start_us INTEGER NOT NULL,
    length_us INTEGER NOT NULL,
    cpu_us INTEGER NOT NULL          -- how much of the slice the thread ran
);

-- How a thread's life divides, by the scheduler's clocks. A part that is unknown is NULL.
CREATE TABLE thread_time (
    thread INTEGER NOT NULL REFERENCES thread,
    on_cpu_s REAL,                   -- spinning and overhead included
    ready_s REAL,                    -- waiting for a core
    blocked_s REAL,
    exact INTEGER NOT NULL,          -- false if the last moments before it ended are extrapolated
    spinning_s REAL NOT NULL,        -- by samples
    overhead_s REAL NOT NULL,        -- by samples: inside tare's own code
    samples INTEGER NOT NULL,
    PRIMARY KEY (thread)
) WITHOUT ROWID;

-- How a run was sampled.
CREATE TABLE sample_run (
    run INTEGER NOT NULL REFERENCES run,
    sampler TEXT NOT NULL,           -- perf or timer
    kernel_sampled INTEGER NOT NULL, -- false if time in the kernel is missing from the samples
    samples INTEGER NOT NULL,
    sampled_s REAL NOT NULL,
    truncated INTEGER NOT NULL,      -- samples whose stack was cut short
    lost INTEGER NOT NULL,
    overhead_s REAL NOT NULL,        -- the part of sampled_s inside tare's own code
    PRIMARY KEY (run)
) WITHOUT ROWID;
