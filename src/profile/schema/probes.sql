-- Function probes.

-- What one thread's probes saw of one function; rows for the same two add up.
-- Times are elapsed, less the probes' own cost.
CREATE TABLE probe_stat (
    thread INTEGER NOT NULL REFERENCES thread,
    function INTEGER NOT NULL REFERENCES function,
    calls INTEGER,                   -- NULL if only a lower bound is known
    calls_exact INTEGER NOT NULL,
    calls_low INTEGER NOT NULL,      -- the 95% interval
    calls_high INTEGER,
    timed_calls INTEGER NOT NULL,
    time_exact INTEGER NOT NULL,     -- every call was timed
    total_s REAL,                    -- scaled to all calls; a recursive call counts once
    self_s REAL,
    mean_s REAL,
    min_s REAL,
    max_s REAL,
    histogram BLOB,                  -- of durations: see docs/profile.md
    callees_exact INTEGER NOT NULL DEFAULT 1  -- what self_s leaves out was measured, not estimated
);

-- How much less than calls times mean_s the calls of a row above may have taken, if not all were timed (95%).
CREATE TABLE probe_doubt (
    thread INTEGER NOT NULL REFERENCES thread,
    function INTEGER NOT NULL REFERENCES function,
    doubt_s REAL
);

-- By how much a timed call may be off even so. A time that is shorter is not known.
CREATE TABLE probe_clock (
    run INTEGER PRIMARY KEY REFERENCES run,
    resolution_s REAL NOT NULL
);

-- All of a function's calls in a run where probes saw only some: it stands for the sum of the rows above.
CREATE TABLE probe_total (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    calls INTEGER,                   -- scaled up by samples; NULL if only a lower bound is known
    calls_low INTEGER NOT NULL,
    calls_high INTEGER,
    reason TEXT,                     -- for the NULL
    PRIMARY KEY (run, function)
) WITHOUT ROWID;

-- What -f asked for.
CREATE TABLE probe_pattern (
    run INTEGER NOT NULL REFERENCES run,
    pattern TEXT NOT NULL
);

-- Functions that were chosen but could not be probed, or not all the time.
CREATE TABLE probe_refusal (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    reason TEXT NOT NULL,
    PRIMARY KEY (run, function)
) WITHOUT ROWID;

-- Each change of a probe's level. A probe starts as timed, or as counted if it cannot be timed.
CREATE TABLE probe_level (
    process INTEGER NOT NULL REFERENCES process,
    function INTEGER NOT NULL REFERENCES function,
    time_s REAL NOT NULL,
    level TEXT NOT NULL,             -- timed, thinned, counted, windowed or removed
    stride INTEGER                   -- thinned: one call in this many is timed
);
