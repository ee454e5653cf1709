-- Simulated caches and branch predictors. Counts are exact for the model, and are named as in Cachegrind.

CREATE TABLE cache_geometry (
    run INTEGER NOT NULL REFERENCES run,
    level TEXT NOT NULL,             -- I1, D1 or LL
    size_bytes INTEGER NOT NULL,
    ways INTEGER NOT NULL,
    line_bytes INTEGER NOT NULL,
    UNIQUE (run, level)
);

-- For inlined code, the line is the innermost and the function is the innermost that is not a library's.
CREATE TABLE cache_line (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER REFERENCES source_file,  -- NULL, like the line, without debug information
    line INTEGER,
    Ir INTEGER NOT NULL,             -- instructions, and their misses in I1 and in the last level
    I1mr INTEGER NOT NULL,
    ILmr INTEGER NOT NULL,
    Dr INTEGER NOT NULL,             -- data reads, and their misses in D1 and in the last level
    D1mr INTEGER NOT NULL,
    DLmr INTEGER NOT NULL,
    Dw INTEGER NOT NULL,             -- data writes, likewise
    D1mw INTEGER NOT NULL,
    DLmw INTEGER NOT NULL,
    Bc INTEGER,                      -- conditional branches and their mispredictions; NULL without --branch-sim
    Bcm INTEGER,
    Bi INTEGER,                      -- indirect branches, likewise
    Bim INTEGER
);

-- With --mrc: the misses that the data references would have in a single cache of each size.
CREATE TABLE cache_curve (
    run INTEGER NOT NULL REFERENCES run,
    size_bytes INTEGER NOT NULL,
    ways INTEGER NOT NULL,
    refs INTEGER NOT NULL,
    misses INTEGER NOT NULL
);

-- What the simulation itself cost.
CREATE TABLE cache_stage (
    run INTEGER NOT NULL REFERENCES run,
    stage TEXT NOT NULL,             -- translation, recording, recovery, simulation or attribution
    cpu_s REAL NOT NULL,
    UNIQUE (run, stage)
);
