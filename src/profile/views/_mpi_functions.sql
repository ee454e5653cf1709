-- The functions of MPI's libraries
SELECT function FROM _function_names
WHERE name GLOB 'MPI_*' OR name GLOB 'PMPI_*' OR module GLOB 'libmpi[._cf]*' OR module GLOB 'libopen-*' OR module GLOB 'mca_*'
   OR module GLOB 'libpmi*' OR module GLOB 'libuc[mpst][._]*'
