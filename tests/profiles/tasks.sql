-- An imported task graph of two tasks.
INSERT INTO run (id, kind, command, complete) VALUES (1, 'import', 'blur.json', 1);
INSERT INTO task_graph (id, run, name, executions, total_s, kernel_s, copy_in_s, copy_out_s, kernel_dispatch_s)
VALUES (1, 1, 'blur', 1, 10, 4, 1, 0.5, 0.5);
INSERT INTO task (id, graph, name, device, launches, kernel_s, copy_in_bytes, copy_out_bytes, energy_j)
VALUES (1, 1, 'blur.red', 'Test GPU', 1, 3, 4096, 1024, 30), (2, 1, 'blur.green', 'Test GPU', 1, 1, 2048, 0, 10);
INSERT INTO task_build (graph, task, stage, count, seconds) VALUES (1, 1, 'graal', 1, 2);
