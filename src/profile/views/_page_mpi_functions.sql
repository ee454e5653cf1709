-- For comparing ranks within a range: the functions whose time is no work of the program's
SELECT DISTINCT name, module
FROM (SELECT 1 FROM _ranked_processes LIMIT 1) CROSS JOIN _mpi_functions JOIN _function_names USING (function)
