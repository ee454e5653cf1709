-- Each function with its module's base name
SELECT function.id AS function, function.name, module.name AS module
FROM function JOIN module ON module.id = function.module
