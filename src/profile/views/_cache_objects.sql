-- Objects as they are shown: blocks that one line asks for are told apart by its callers
SELECT cache_object.id AS object, kind, module.name AS module, callers, size_bytes, fits_bytes,
       cache_object.name || iif(min(callers) OVER same < max(callers) OVER same,
                                ' < ' || coalesce(substr(callers, 1, instr(callers || ' < ', ' < ') - 1), '?'), '') AS name
FROM cache_object LEFT JOIN module ON module.id = cache_object.module
WINDOW same AS (PARTITION BY kind, cache_object.name)
