-- The functions that -f named: their slowest calls, and all their calls over time.

-- A recursive call counts once, as its outermost.
CREATE TABLE slow_call (
    id INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL REFERENCES thread,
    tid INTEGER NOT NULL,            -- also where the thread's row is pooled
    function INTEGER NOT NULL REFERENCES function,
    stack INTEGER REFERENCES stack,  -- that ends in the function
    start_s REAL NOT NULL,
    seconds REAL NOT NULL,
    low_s REAL,                      -- bounds, for a call that was not timed but seen from outside
    high_s REAL,
    finished INTEGER NOT NULL        -- false if it was under way when its thread or the recording ended
);

-- Where its time went, by the samples and looks that fell within it. What they leave over was not seen.
CREATE TABLE slow_call_part (
    call INTEGER NOT NULL REFERENCES slow_call,
    position INTEGER NOT NULL,
    state TEXT NOT NULL,             -- running, blocked or ready
    stack INTEGER REFERENCES stack,
    seconds REAL NOT NULL,
    PRIMARY KEY (call, position)
) WITHOUT ROWID;

-- A function of which not every call was timed.
CREATE TABLE slow_call_reach (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    least_s REAL,                    -- about how long the others had to be, to be found; NULL if any may be missing
    few_samples INTEGER NOT NULL,    -- so one that never waited may have fallen between two
    PRIMARY KEY (run, function)
) WITHOUT ROWID;

-- The calls that ended within an interval. Long runs keep fewer, longer intervals.
CREATE TABLE call_interval (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    calls INTEGER NOT NULL,          -- that the timed ones stand for
    timed_calls INTEGER NOT NULL,
    histogram BLOB NOT NULL,         -- as in probe_stat
    PRIMARY KEY (run, function, start_s)
) WITHOUT ROWID;
