-- MPI and OpenMP. Ranks are those of MPI_COMM_WORLD. Rows with the same key add up.

-- Where a routine of MPI is called, or an OpenMP region starts.
CREATE TABLE parallel_site (
    id INTEGER PRIMARY KEY,
    routine TEXT,                    -- NULL for a region
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER REFERENCES source_file,
    line INTEGER,
    address INTEGER                  -- tells apart the regions that have no line
);

-- A thread that called MPI.
CREATE TABLE mpi_caller (
    process INTEGER NOT NULL REFERENCES process,
    rank INTEGER,
    ranks INTEGER,
    mpi_s REAL NOT NULL,
    saw_init INTEGER NOT NULL,       -- if none of a process's did, its first calls are missing
    exact INTEGER NOT NULL           -- every call was timed
);

-- So many of a process's threads were seen in MPI at once, if several.
CREATE TABLE mpi_overlap (
    process INTEGER NOT NULL REFERENCES process,
    threads INTEGER NOT NULL,
    PRIMARY KEY (process, threads)
) WITHOUT ROWID;

CREATE TABLE mpi_call (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL REFERENCES parallel_site,
    role TEXT,                       -- blocked: until its peers came; met: all of its team; polled: in vain;
                                     -- bound: it is MPI_Init or MPI_Finalize
    peer INTEGER,                    -- if it needed one rank; for several, see mpi_awaited
    team INTEGER,                    -- of a collective: a hash of its members
    size_class INTEGER NOT NULL,     -- the number of bits in the number of bytes that it completed
    calls INTEGER NOT NULL,
    elapsed_ns INTEGER NOT NULL,
    quick_ns INTEGER                 -- what one took at the 10th percentile
);

-- By the call that sent or asked for them. A collective's bytes are the rank's own part.
CREATE TABLE mpi_message (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL REFERENCES parallel_site,
    direction TEXT NOT NULL,         -- sent, received, collective or one-sided
    peer INTEGER,
    size_class INTEGER NOT NULL,
    messages INTEGER NOT NULL,
    bytes INTEGER NOT NULL
);

-- The peers of a site's calls that had no single one.
CREATE TABLE mpi_awaited (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL REFERENCES parallel_site,
    peer INTEGER NOT NULL,
    requests INTEGER NOT NULL
);

-- Up to 256 of a thread's collective calls, chosen at random by the time that led up to each. A team's members
-- choose about the same ones.
CREATE TABLE mpi_meeting (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL REFERENCES parallel_site,
    team INTEGER NOT NULL,
    sequence INTEGER NOT NULL,       -- its number among the team's
    size_class INTEGER NOT NULL,
    elapsed_ns INTEGER NOT NULL,
    away_ns INTEGER,                 -- since the one before, where only the root needs to wait
    weight INTEGER NOT NULL,         -- the calls that it stands for
    members INTEGER NOT NULL         -- the ranks whose mean it is
);

CREATE TABLE openmp_region (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL REFERENCES parallel_site,
    entries INTEGER NOT NULL,
    watched INTEGER NOT NULL,        -- those of them whose threads were timed
    elapsed_s REAL NOT NULL,
    elapsed_exact INTEGER NOT NULL,
    threads REAL,                    -- the mean, by time
    working_s REAL,                  -- these three are means over the threads; NULL if it made tasks, which run at barriers
    barrier_s REAL,
    lock_s REAL,
    serial_s REAL NOT NULL,          -- between it and the region before, outside MPI
    nested INTEGER NOT NULL
);
