-- Each recorded device, with its time split into stages
-- text: busy_pct, compile_s, copy_in_s, kernel_s, copy_out_s, on_device_s, dispatch_s, name, ordinal, api
-- spare: ordinal, api, on_device_s
WITH stages AS MATERIALIZED (
    SELECT device AS id,
           sum(total_s) FILTER (WHERE kind = 'build') AS compile_s,
           sum(total_s) FILTER (WHERE detail = 'to_device') AS copy_in_s,
           sum(total_s) FILTER (WHERE kind = 'kernel') AS kernel_s,
           sum(total_s) FILTER (WHERE detail = 'from_device') AS copy_out_s,
           sum(total_s) FILTER (WHERE detail = 'on_device') AS on_device_s,
           sum(dispatch_s) AS dispatch_s
    FROM device_work GROUP BY device)
SELECT name, ordinal, api, sum(busy_s) AS busy_s, 100 * sum(busy_s) / sum(last_s - first_s) AS busy_pct,
       sum(compile_s) AS compile_s, sum(copy_in_s) AS copy_in_s, sum(kernel_s) AS kernel_s,
       sum(copy_out_s) AS copy_out_s, sum(on_device_s) AS on_device_s, sum(dispatch_s) AS dispatch_s
FROM device JOIN stages USING (id)
GROUP BY name, ordinal, api
ORDER BY busy_s DESC, name, ordinal
