-- Calls by the value of a parameter (--args).
CREATE TABLE argument_value (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    argument TEXT NOT NULL,          -- as the user named it
    value BLOB NOT NULL,             -- a number or text; [others] past the first thousand, or [unreadable]
    calls INTEGER NOT NULL,
    exact INTEGER NOT NULL           -- else some calls stand for others, to keep the budget
);

-- Calls of BLAS, LAPACK and FFTW by their sizes, each NULL if the routine has no such size.
CREATE TABLE blas_call (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    is_nested INTEGER NOT NULL,      -- within another such call
    m INTEGER,
    n INTEGER,
    k INTEGER,
    batch INTEGER,                   -- transforms in one call
    remark TEXT,                     -- how far the sizes reach if they are grouped, or `workspace query`
    calls INTEGER NOT NULL,
    timed INTEGER NOT NULL,          -- those that returned
    seconds REAL NOT NULL,           -- elapsed in those
    flops REAL,                      -- of all the calls; of grouped ones, by their mean sizes
    exact INTEGER NOT NULL           -- as above
);
