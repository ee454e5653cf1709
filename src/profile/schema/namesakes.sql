-- Static functions, and Python's, that share their name with another of the module.

CREATE TABLE namesake (
    id INTEGER PRIMARY KEY,
    function INTEGER NOT NULL REFERENCES function,
    defined_in TEXT NOT NULL,        -- the source file's base name, with #2 for the second of that name; for Python
                                     -- its folder and line too
    UNIQUE (function)
);
