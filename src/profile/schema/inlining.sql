-- A row of `function`, named `NAME [inlined]`, that stands in `stack` for another where that was inlined.
CREATE TABLE inlined_copy (
    id INTEGER PRIMARY KEY,
    function INTEGER NOT NULL UNIQUE REFERENCES function,
    origin INTEGER NOT NULL REFERENCES function,
    is_native INTEGER NOT NULL       -- then its self time counts, outside stacks, for the function that holds the code
);

-- The samples that found a native function only as an inlined copy. sample_function leaves them out.
CREATE TABLE sample_inlined (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    total_samples INTEGER NOT NULL,
    total_us INTEGER NOT NULL,
    PRIMARY KEY (run, function)
) WITHOUT ROWID;
