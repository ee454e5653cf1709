-- Each recorder's distribution over all processes. Where there are several, the quartiles come from the kept values.
WITH whole AS (
    SELECT counter, count(*) AS parts, sum(count) AS count, min(type) AS type, max(type_inferred) AS type_inferred,
           min(min) AS min, min(q1) AS q1, min(median) AS median, min(q3) AS q3, max(max) AS max,
           min(exact) AS ends_exact, max(stride) AS stride
    FROM sde_recorder
    GROUP BY counter
), ranked AS (
    SELECT counter, value,
           sum(weight) OVER (PARTITION BY counter ORDER BY value ROWS UNBOUNDED PRECEDING) AS through,
           sum(weight) OVER (PARTITION BY counter) AS n
    FROM whole JOIN sde_recorder r USING (counter) JOIN sde_value v ON v.recorder = r.id
    WHERE parts > 1 AND weight > 0 AND value IS NOT NULL
), pooled AS (
    SELECT counter, min(value) FILTER (WHERE through > n / 4) AS q1,
           min(value) FILTER (WHERE through > n / 2) AS median,
           min(value) FILTER (WHERE through > 3 * n / 4) AS q3
    FROM ranked
    GROUP BY counter
)
SELECT counter, count, type, type_inferred, min, coalesce(pooled.q1, whole.q1) AS q1,
       coalesce(pooled.median, whole.median) AS median, coalesce(pooled.q3, whole.q3) AS q3, max,
       ends_exact, ends_exact AND (parts = 1 OR stride = 1) AS quartiles_exact
FROM whole LEFT JOIN pooled USING (counter)
