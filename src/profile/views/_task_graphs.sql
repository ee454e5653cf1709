-- Task graphs added up by name. The two logs of one run tell of the same executions, so the fuller one counts.
-- A recorded graph's work is in the device tables too.
SELECT name,
       coalesce(max(sum(executions), sum(logged_executions)), sum(executions), sum(logged_executions)) AS executions,
       sum(total_s) AS total_s, sum(kernel_s) AS kernel_s, sum(copy_in_s) AS copy_in_s, sum(copy_out_s) AS copy_out_s,
       sum(kernel_dispatch_s) AS kernel_dispatch_s, sum(transfer_dispatch_s) AS transfer_dispatch_s,
       sum(logged_copies_in) AS copies_in, sum(logged_copies_out) AS copies_out,
       coalesce(sum(copy_in_bytes), sum(logged_in_bytes)) AS copy_in_bytes,
       coalesce(sum(copy_out_bytes), sum(logged_out_bytes)) AS copy_out_bytes,
       max(allocated_bytes) AS allocated_bytes,
       max(id IN (SELECT graph FROM _task_kernels)) AS recorded
FROM _counted_graphs
GROUP BY name
