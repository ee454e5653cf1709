-- TornadoVM's task graphs, with their time split into stages
-- text: executions, total_s, compile_s, copy_in_s, kernel_s, copy_out_s, dispatch_s, copy_in_bytes, copy_out_bytes, name
-- spare: copy_out_bytes, copy_in_bytes, dispatch_s
-- overview: 23
-- only-if: SELECT 1 FROM task_graph
WITH builds AS MATERIALIZED (SELECT name, sum(seconds) AS compile_s
                             FROM task_build JOIN _counted_graphs ON id = graph GROUP BY name)
SELECT name, executions, total_s, compile_s, copy_in_s, kernel_s, copy_out_s,
       coalesce(kernel_dispatch_s + transfer_dispatch_s, kernel_dispatch_s, transfer_dispatch_s) AS dispatch_s,
       kernel_dispatch_s, transfer_dispatch_s, copies_in, copies_out, copy_in_bytes, copy_out_bytes, allocated_bytes
FROM _task_graphs LEFT JOIN builds USING (name)
ORDER BY total_s DESC, name
