-- The names in stacks, and in the stacks behind device work. An inlined copy has the name of its origin.
SELECT function.id AS function, coalesce(origin.name, function.name) AS name, module.name AS module, language,
       CASE is_native WHEN 1 THEN 'native' WHEN 0 THEN 'managed' END AS inlined
FROM function JOIN module ON module.id = function.module LEFT JOIN module_language USING (module)
LEFT JOIN inlined_copy ON inlined_copy.function = function.id LEFT JOIN function origin ON origin.id = inlined_copy.origin
WHERE function.id IN (SELECT function FROM stack UNION SELECT function FROM device_frame)
