-- The host stacks, Java or native, behind kernels, transfers and waits
-- text: count, total_s, kind, name, called_from
-- flags: count_exact, total_exact
WITH RECURSIVE
    stacks (frame, caller, called_from, stack) AS (
        SELECT frame.id, name, name, name FROM device_frame frame JOIN function ON function.id = function
        WHERE parent IS NULL
        UNION ALL
        SELECT frame.id, name, name || ' < ' || called_from, stack || ';' || name
        FROM stacks JOIN device_frame frame ON parent = stacks.frame JOIN function ON function.id = function),
    sampled AS MATERIALIZED (
        SELECT work, sum(samples) AS samples, total(weight) AS weight, sum(weighted_s) AS weighted_s
        FROM device_caller GROUP BY work)
SELECT name, kind, caller, called_from, stack,
       CAST(round(sum(count * c.weight / sampled.weight)) AS INTEGER) AS count,
       min(sampled.samples = count) AS count_exact,
       sum(total_s * c.weighted_s / sampled.weighted_s) AS total_s,
       min(sampled.samples = count) AS total_exact,
       sum(c.samples) AS samples
FROM device_caller c JOIN sampled USING (work) JOIN device_work ON device_work.id = work JOIN stacks USING (frame)
GROUP BY name, kind, stack
ORDER BY total_s DESC, count DESC, name
