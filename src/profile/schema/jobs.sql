-- Parallel jobs. A run's or a process's own rank is in its row.

-- A launch that the run was a rank of, or whose ranks it followed.
CREATE TABLE job (
    run INTEGER NOT NULL REFERENCES run,
    launch TEXT NOT NULL,            -- the same for all ranks that were started together
    launcher TEXT,                   -- Open MPI, Intel MPI, MPICH, PMIx, ALPS or Slurm
    ranks INTEGER,                   -- how many were started, if the launcher says
    array_task TEXT,                 -- the index in a scheduler's job array
    UNIQUE (run, launch)
);

-- A rank whose functions, lines and stacks are added up with others' in a run of kind 'pool'.
CREATE TABLE pooled_run (
    run INTEGER PRIMARY KEY REFERENCES run
);
