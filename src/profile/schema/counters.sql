-- Counters of every origin: perf events, software-defined events, energy.

CREATE TABLE counter (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    unit TEXT,
    description TEXT,
    combine TEXT NOT NULL DEFAULT 'sum'  -- how several values become one: sum, min, max or mean
);

-- A final value: of a thread, of a process (thread is NULL) or of the run (both are NULL).
-- Views use the run's row where there is one, else combine the processes' rows.
CREATE TABLE counter_value (
    run INTEGER NOT NULL REFERENCES run,
    counter INTEGER NOT NULL REFERENCES counter,
    process INTEGER REFERENCES process,
    thread INTEGER REFERENCES thread,
    value NUMERIC,
    exact INTEGER NOT NULL DEFAULT 1,
    not_measured TEXT                -- why value is NULL
);

-- A counter's reading over time, thinned to a bounded number of points.
CREATE TABLE counter_series (
    run INTEGER NOT NULL REFERENCES run,
    counter INTEGER NOT NULL REFERENCES counter,
    process INTEGER REFERENCES process,
    time_s REAL NOT NULL,
    value NUMERIC NOT NULL
);

-- How much of a counter fell to a function: in its own code (self), or during its calls (total).
CREATE TABLE counter_function (
    run INTEGER NOT NULL REFERENCES run,
    counter INTEGER NOT NULL REFERENCES counter,
    function INTEGER NOT NULL REFERENCES function,
    self NUMERIC,
    total NUMERIC,
    exact INTEGER NOT NULL,
    UNIQUE (run, counter, function)
);

-- The meter behind an energy counter, and when it was read. Other runs on the host may have read it too.
CREATE TABLE energy_meter (
    run INTEGER NOT NULL REFERENCES run,
    counter INTEGER NOT NULL REFERENCES counter,
    identity TEXT,                   -- a GPU's UUID: in a job, each rank's own may be number 0
    start_s REAL,
    end_s REAL,
    UNIQUE (run, counter)
);
