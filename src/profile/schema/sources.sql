-- Source files, as debug information names them.

CREATE TABLE source_file (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    UNIQUE (path)
);

-- A file's text at the time of a run, so that the profile can be read on another machine or after an edit.
CREATE TABLE source_text (
    run INTEGER NOT NULL REFERENCES run,
    file INTEGER NOT NULL REFERENCES source_file,
    text TEXT NOT NULL,              -- lines end in LF
    UNIQUE (run, file)
);
