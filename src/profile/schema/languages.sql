-- A module whose functions an interpreter or a virtual machine runs. Its path is that of their source file, where
-- that is known, and a function's address is its first line.
CREATE TABLE module_language (
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL UNIQUE REFERENCES module,
    language TEXT NOT NULL           -- Python, Java or JavaScript
);

-- CPU time in native code, by the line of the innermost Python function, which called it.
CREATE TABLE calling_line (
    run INTEGER NOT NULL REFERENCES run,
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER NOT NULL REFERENCES source_file,
    line INTEGER NOT NULL,
    samples INTEGER NOT NULL,
    native_s REAL NOT NULL
);
