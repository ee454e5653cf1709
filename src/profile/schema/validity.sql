-- Experiments that compare a program's counters with and without a way of measuring it.
-- They belong to a run of kind check, or to the recording that they validate.

CREATE TABLE experiment (
    run INTEGER NOT NULL REFERENCES run,
    seed INTEGER NOT NULL,           -- of the order of the trials
    margin_pct REAL NOT NULL
);

-- One execution of the program, in the order in which they were made.
CREATE TABLE trial (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    technique TEXT NOT NULL,         -- or baseline, or second baseline
    block INTEGER NOT NULL,          -- trials of one block are compared; 0 is the warm-up, which is not judged
    pass INTEGER NOT NULL,           -- from 1; counters that do not fit at once take several
    start_s REAL NOT NULL
);

CREATE TABLE trial_value (
    trial INTEGER NOT NULL REFERENCES trial,
    counter TEXT NOT NULL,
    value NUMERIC NOT NULL
);

CREATE TABLE verdict (
    run INTEGER NOT NULL REFERENCES run,
    technique TEXT NOT NULL,
    counter TEXT NOT NULL,
    unit TEXT,
    runs INTEGER NOT NULL,           -- blocks that gave this counter
    baseline NUMERIC,                -- typical values
    measured NUMERIC,
    ratio REAL,                      -- NULL if the baseline is 0
    low REAL,                        -- the ratio's 90% interval
    high REAL,
    tolerance NUMERIC,               -- the change that counts as none, in the counter's unit
    noise_pct REAL,                  -- how one baseline run varies
    verdict TEXT NOT NULL,           -- valid, perturbed, inconclusive or unavailable
    more_runs INTEGER,               -- inconclusive: how many more would probably settle it
    not_measured TEXT                -- unavailable: why
);
