-- Recorders and counting sets of software-defined events. Their names and descriptions are in `counter`.

-- What one recorder of one process held at the end.
CREATE TABLE sde_recorder (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    counter INTEGER NOT NULL REFERENCES counter,
    process INTEGER NOT NULL REFERENCES process,
    count INTEGER NOT NULL,
    type TEXT NOT NULL,              -- long long, int, double, float, or bytes if it is none of them
    type_inferred INTEGER NOT NULL,  -- from the values' bits, as the comparison function was not libsde's
    stride INTEGER NOT NULL,         -- sde_value has one value in this many
    min NUMERIC,
    q1 NUMERIC,
    median NUMERIC,
    q3 NUMERIC,
    max NUMERIC,
    exact INTEGER NOT NULL           -- those five are of all values, not only of the ones kept
);

CREATE TABLE sde_value (
    run INTEGER NOT NULL REFERENCES run,
    recorder INTEGER NOT NULL REFERENCES sde_recorder,
    position INTEGER NOT NULL,       -- from 0
    weight INTEGER NOT NULL,         -- how many values it stands for; 0 for a last value off the stride
    value NUMERIC,
    hex TEXT                         -- the first 64 bytes, unless the producer gave the type
);

-- The most frequent members of one counting set of one process.
CREATE TABLE sde_member (
    run INTEGER NOT NULL REFERENCES run,
    counter INTEGER NOT NULL REFERENCES counter,
    process INTEGER NOT NULL REFERENCES process,
    type_id INTEGER NOT NULL,
    key TEXT NOT NULL,               -- its first 64 bytes, in hexadecimal
    number INTEGER,                  -- the key as a signed integer, if it has 1, 2, 4 or 8 bytes
    text TEXT,                       -- the key as a string, if it reads as one
    hex TEXT,                        -- the first 64 bytes of the element, if it is more than the key
    count INTEGER NOT NULL
);
