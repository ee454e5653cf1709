-- Accelerators, named regions and the JVM, as recorded. Times are seconds from the run's start.

CREATE TABLE device (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    api TEXT NOT NULL,               -- OpenCL or CUDA
    name TEXT NOT NULL,
    ordinal INTEGER NOT NULL,        -- tells devices of one name apart
    busy_s REAL,                     -- with at least one kernel or transfer running
    first_s REAL,
    last_s REAL
);

-- The meter that a device's energy comes from. Other runs on the host may use it too.
CREATE TABLE device_meter (
    device INTEGER PRIMARY KEY REFERENCES device,
    identity BLOB                    -- a GPU's UUID; NULL for the host's packages
);

-- An OpenCL command queue or a CUDA stream.
CREATE TABLE device_queue (
    id INTEGER PRIMARY KEY,
    device INTEGER NOT NULL REFERENCES device,
    process INTEGER REFERENCES process,  -- NULL for a row that pools several
    name TEXT NOT NULL
);

-- Exact totals of one kind of work, however much of its timeline was kept.
CREATE TABLE device_work (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    device INTEGER REFERENCES device,
    kind TEXT NOT NULL,              -- kernel, transfer, wait, build, allocation, region or pause
    name TEXT NOT NULL,              -- of the kernel, program or region; else the same as `call`
    detail TEXT,                     -- a transfer's direction, a build's stage, or a kernel's task in TornadoVM
    call TEXT,                       -- the host function that asked for it
    count INTEGER NOT NULL DEFAULT 0,
    timed INTEGER NOT NULL DEFAULT 0,  -- how many of them have a start and an end
    bytes INTEGER,
    total_s REAL,                    -- from start to end: on the device for kernels and transfers
    min_s REAL,
    max_s REAL,
    host_s REAL,                     -- inside `call`
    dispatch_s REAL,                 -- from the call to the start, while the queue had nothing else to do
    energy_j REAL                    -- an estimate
);

-- Host stacks, as a tree: a row without a parent is an outermost frame.
CREATE TABLE device_frame (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    parent INTEGER REFERENCES device_frame,
    function INTEGER NOT NULL REFERENCES function
);

-- The stacks that asked for some work. They are sampled: `weight` estimates how many calls each made.
CREATE TABLE device_caller (
    work INTEGER NOT NULL REFERENCES device_work,
    frame INTEGER NOT NULL REFERENCES device_frame,  -- the innermost
    samples INTEGER NOT NULL,
    weight INTEGER NOT NULL,
    weighted_s REAL,                 -- the samples' durations, each times its weight
    PRIMARY KEY (work, frame)
) WITHOUT ROWID;

-- A recorded allocation, or an object of an imported log, which has steps instead of times.
CREATE TABLE device_buffer (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    process INTEGER REFERENCES process,
    name TEXT NOT NULL,
    bytes INTEGER,
    allocated_s REAL,
    freed_s REAL,
    allocated_step INTEGER,          -- the number of the bytecode
    freed_step INTEGER,
    uploads INTEGER NOT NULL DEFAULT 0,
    upload_bytes INTEGER NOT NULL DEFAULT 0,
    downloads INTEGER NOT NULL DEFAULT 0,
    download_bytes INTEGER NOT NULL DEFAULT 0
);

-- The timeline. A long run keeps evenly spaced bursts of it, and every long event.
CREATE TABLE device_event (
    work INTEGER NOT NULL REFERENCES device_work,
    queue INTEGER REFERENCES device_queue,
    thread INTEGER REFERENCES thread,  -- that made the call
    frame INTEGER REFERENCES device_frame,  -- NULL if this call's stack was not sampled
    buffer INTEGER REFERENCES device_buffer,
    call_s REAL,                     -- kernels and transfers: when the host call began, and so queued it
    return_s REAL,
    start_s REAL,
    end_s REAL,
    bytes INTEGER,
    global_size TEXT,                -- work items, such as 1024x768
    local_size TEXT,
    level INTEGER NOT NULL           -- it survives this many halvings of the timeline
);

-- How busy a device was over time, from all events. Long runs keep fewer, longer intervals.
CREATE TABLE device_activity (
    device INTEGER NOT NULL REFERENCES device,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    kernel_s REAL NOT NULL,
    transfer_s REAL NOT NULL
);

-- Methods that a JVM compiled to machine code.
CREATE TABLE jit_method (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    compilations INTEGER NOT NULL,
    code_bytes INTEGER NOT NULL,
    first_s REAL NOT NULL,
    last_s REAL NOT NULL,
    PRIMARY KEY (run, function)
) WITHOUT ROWID;

-- What could be done better. It is worked out from every event, before the timeline is thinned.
CREATE TABLE advice (
    run INTEGER NOT NULL REFERENCES run,
    kind TEXT NOT NULL,              -- see docs/accelerators.md
    subject TEXT NOT NULL,
    occurrences INTEGER NOT NULL,
    saving_s REAL,                   -- at most; NULL if the source has no times
    evidence TEXT NOT NULL,
    remedy TEXT NOT NULL
);
