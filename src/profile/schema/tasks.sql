-- TornadoVM's task graphs, recorded or imported. The bytecode log gives the logged_* columns and the profiler the
-- rest; a recording counts its copies in logged_copies_*.

CREATE TABLE task_graph (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    name TEXT NOT NULL,
    executions INTEGER,
    total_s REAL,
    kernel_s REAL,
    copy_in_s REAL,
    copy_out_s REAL,
    kernel_dispatch_s REAL,
    transfer_dispatch_s REAL,
    copy_in_bytes INTEGER,
    copy_out_bytes INTEGER,
    allocated_bytes INTEGER,         -- the most in one execution
    logged_executions INTEGER,
    logged_copies_in INTEGER,
    logged_copies_out INTEGER,
    logged_in_bytes INTEGER,
    logged_out_bytes INTEGER,
    UNIQUE (run, name)
);

CREATE TABLE task (
    id INTEGER PRIMARY KEY,
    graph INTEGER NOT NULL REFERENCES task_graph,
    name TEXT NOT NULL,              -- graph.task
    device TEXT NOT NULL,            -- empty if the log does not say
    backend TEXT,
    method TEXT,
    kernel TEXT,                     -- the method without its class
    launches INTEGER,
    kernel_s REAL,
    min_s REAL,
    max_s REAL,
    copy_in_bytes INTEGER,
    copy_out_bytes INTEGER,
    power_w REAL,                    -- the mean of the readings
    energy_j REAL,                   -- an estimate: each reading times its launch's duration
    system_power_w REAL,
    system_voltage_v REAL,
    logged_launches INTEGER,
    UNIQUE (graph, name, device)
);

CREATE TABLE task_build (
    graph INTEGER NOT NULL REFERENCES task_graph,
    task INTEGER REFERENCES task,    -- NULL for a stage of the whole graph
    stage TEXT NOT NULL,             -- bytecode, graal, codegen or driver
    count INTEGER NOT NULL,
    seconds REAL NOT NULL
);
