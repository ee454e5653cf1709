-- Each stack with its innermost function's name. The C library's frames make callers no clearer.
SELECT stack.id, iif(parent < stack.id, parent, NULL) AS parent, stack.function, function.name,
       module.name GLOB 'libc[.-]*' OR function.name = '_start' AS is_plumbing
FROM stack CROSS JOIN function ON function.id = stack.function CROSS JOIN module ON module.id = function.module
