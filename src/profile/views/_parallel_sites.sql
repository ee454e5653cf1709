-- Each site of MPI or OpenMP by name
-- kept: site INTEGER PRIMARY KEY, routine, is_bound, function, module, file, line, place
SELECT parallel_site.id AS site, routine, routine GLOB 'MPI_Init*' OR routine = 'MPI_Finalize' AS is_bound,
       name AS function, module, path AS file, line,
       name || coalesce(' (' || replace(path, rtrim(path, replace(path, '/', '')), '') || ':' || line || ')', '') AS place
FROM parallel_site JOIN _function_names ON _function_names.function = parallel_site.function
LEFT JOIN source_file ON source_file.id = file
