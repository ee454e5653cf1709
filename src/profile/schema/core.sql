-- What was run, and the names that every other part refers to. Times are seconds from the run's start.

CREATE TABLE run (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,              -- record, cache, check or import
    command TEXT NOT NULL,
    host TEXT,
    rank INTEGER,                    -- under an MPI launcher
    started_at REAL,                 -- Unix time
    tare_version TEXT,
    exit_status INTEGER,             -- 128 + N for signal N; NULL while it runs
    complete INTEGER NOT NULL DEFAULT 0,
    wall_s REAL,
    cpu_s REAL,
    startup_s REAL,                  -- of the time added: tare's start, and following processes and modules
    added_s REAL,                    -- to the command
    budget_pct REAL,
    max_cost_s REAL,
    tare_cpu_s REAL,                 -- tare's own, start-up aside
    lost_records INTEGER NOT NULL DEFAULT 0
);

-- What the user was told about limits of this run.
CREATE TABLE notice (
    run INTEGER NOT NULL REFERENCES run,
    message TEXT NOT NULL,
    UNIQUE (run, message)
);

CREATE TABLE process (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    parent INTEGER REFERENCES process,
    pid INTEGER,                     -- NULL for a row that pools several
    command TEXT,
    rank INTEGER,
    start_s REAL,
    end_s REAL,
    cpu_s REAL,
    members INTEGER NOT NULL DEFAULT 1  -- how many processes the row stands for
);

CREATE TABLE thread (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES process,
    tid INTEGER,                     -- NULL for a row that pools several
    name TEXT,
    start_s REAL,
    end_s REAL,
    cpu_s REAL,
    members INTEGER NOT NULL DEFAULT 1
);

CREATE TABLE module (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    build_id TEXT NOT NULL,          -- empty if it has none
    name TEXT NOT NULL,
    UNIQUE (path, build_id)
);

CREATE TABLE function (
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL REFERENCES module,
    address INTEGER NOT NULL,        -- in the file; 0 where that has no meaning
    name TEXT NOT NULL               -- demangled
);

-- What each source of measurements cost over time. Long runs keep fewer, longer intervals.
CREATE TABLE overhead (
    run INTEGER NOT NULL REFERENCES run,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    source TEXT NOT NULL,
    added_s REAL NOT NULL
);

-- The 95% interval of a run's added_s. A run that has one counts startup_s within added_s; any other, beside it.
CREATE TABLE added_interval (
    run INTEGER PRIMARY KEY REFERENCES run,
    low_s REAL NOT NULL,
    high_s REAL NOT NULL
);

-- With --delay, samples and the clocks of threads begin only then. The CPU time of a process is of all its life.
CREATE TABLE delayed_run (
    run INTEGER PRIMARY KEY REFERENCES run,
    delay_s REAL NOT NULL
);

-- A signal asked the job to end, as Ctrl-C and `timeout` do. The program may still have exited with 0.
CREATE TABLE interruption (
    run INTEGER PRIMARY KEY REFERENCES run,
    signal INTEGER NOT NULL
);

-- A followed process that did not exit with 0.
CREATE TABLE process_failure (
    process INTEGER NOT NULL REFERENCES process,
    exit_status INTEGER NOT NULL,    -- 128 + N for signal N; 128 if the kernel did not say which
    PRIMARY KEY (process, exit_status)
) WITHOUT ROWID;
