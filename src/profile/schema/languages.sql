-- A module whose functions an interpreter or a virtual machine runs. Its path is that of their source file, where
-- that is known, and a function's address is its first line.
CREATE TABLE module_language (
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL UNIQUE REFERENCES module,
    language TEXT NOT NULL           -- Python, Java or JavaScript
);
