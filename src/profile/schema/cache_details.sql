-- What `tare cache` finds on request. Events are named as in cache_line, and are NULL where not simulated.

-- With --cache-sim=no, in place of cache_line.
CREATE TABLE instruction_line (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER REFERENCES source_file,
    line INTEGER,
    Ir INTEGER NOT NULL,
    Bc INTEGER, Bcm INTEGER, Bi INTEGER, Bim INTEGER
);

-- With --callers: all that happened during the calls from one line. Only the outermost of a recursion has a cost.
CREATE TABLE cache_call (
    run INTEGER NOT NULL REFERENCES run,
    caller INTEGER REFERENCES function,  -- NULL for a thread's outermost function
    file INTEGER REFERENCES source_file,
    line INTEGER,
    callee INTEGER NOT NULL REFERENCES function,
    calls INTEGER NOT NULL,
    Ir INTEGER NOT NULL, I1mr INTEGER, ILmr INTEGER, Dr INTEGER, D1mr INTEGER, DLmr INTEGER,
    Dw INTEGER, D1mw INTEGER, DLmw INTEGER, Bc INTEGER, Bcm INTEGER, Bi INTEGER, Bim INTEGER
);

-- What was counted up to a CALLGRIND_DUMP_STATS, since the dump or CALLGRIND_ZERO_STATS before it.
CREATE TABLE cache_dump (
    run INTEGER NOT NULL REFERENCES run,
    name TEXT NOT NULL,              -- the program's, or "dump N"
    Ir INTEGER NOT NULL, I1mr INTEGER, ILmr INTEGER, Dr INTEGER, D1mr INTEGER, DLmr INTEGER,
    Dw INTEGER, D1mw INTEGER, DLmw INTEGER, Bc INTEGER, Bcm INTEGER, Bi INTEGER, Bim INTEGER
);

-- With --data: a variable, a file, stacks, or all the blocks that one call stack asked for.
CREATE TABLE cache_object (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    kind TEXT NOT NULL,              -- variable, heap, mapping, file, stack or other
    name TEXT NOT NULL,              -- of a block: "FUNCTION (FILE:LINE)"
    callers TEXT,                    -- of that function, innermost first
    module INTEGER REFERENCES module,
    size_bytes INTEGER,              -- of the largest block
    fits_bytes INTEGER               -- about the cache that would save 90% of its misses that are not cold
);

-- The references of one source line to one object. Misses are exact; REAL columns are estimates, with 95% bounds.
CREATE TABLE cache_data (
    object INTEGER NOT NULL REFERENCES cache_object,
    function INTEGER REFERENCES function,  -- NULL for the sum of the object's minor lines
    file INTEGER REFERENCES source_file,
    line INTEGER,
    Dr REAL NOT NULL, D1mr INTEGER NOT NULL, DLmr INTEGER NOT NULL,
    Dw REAL NOT NULL, D1mw INTEGER NOT NULL, DLmw INTEGER NOT NULL,
    refs_low REAL NOT NULL, refs_high REAL NOT NULL,
    cold INTEGER NOT NULL,           -- misses in D1 of lines that the thread had never used
    conflict REAL NOT NULL,          -- those that a fully associative D1 would not have had
    conflict_low REAL NOT NULL, conflict_high REAL NOT NULL,
    fetched_bytes INTEGER NOT NULL,  -- by its misses in D1
    sampled_bytes INTEGER NOT NULL,  -- the part of those for which there is an estimate of use
    used_bytes REAL NOT NULL,        -- of sampled_bytes, before they were evicted
    used_low REAL NOT NULL, used_high REAL NOT NULL,  -- of fetched_bytes
    stride_bytes INTEGER             -- NULL unless most misses come at one
);

-- Lines that two threads use, and at least one writes.
CREATE TABLE cache_sharing (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    kind TEXT NOT NULL,              -- true if they use the same bytes, else false
    moves REAL NOT NULL              -- between cores, in the model of docs/cache-data.md
);

CREATE TABLE cache_sharer (
    sharing INTEGER NOT NULL REFERENCES cache_sharing,
    side INTEGER NOT NULL,           -- 0 has the lower address, and 1 the higher
    object INTEGER NOT NULL REFERENCES cache_object,
    at_byte INTEGER,                 -- the most usual offset in the variable or block, if its start is known
    line_byte INTEGER NOT NULL,      -- the same in the cache line
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER REFERENCES source_file,
    line INTEGER
);
