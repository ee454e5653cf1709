-- For each stack, the function that its self time counts for: the innermost that is no native inlined copy
WITH RECURSIVE
native AS MATERIALIZED (SELECT stack.id, parent FROM inlined_copy JOIN stack USING (function) WHERE is_native),
holders(stack, function) AS (
    SELECT stack.id, coalesce(origin, function) FROM stack LEFT JOIN inlined_copy USING (function) WHERE is_native IS NOT 1
    UNION ALL
    SELECT native.id, function FROM holders JOIN native ON native.parent = holders.stack AND native.parent < native.id)
SELECT stack, function FROM holders
