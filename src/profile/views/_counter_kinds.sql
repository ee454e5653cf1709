-- Each counter under perf's usual name for it, in lower case, and with its :u or :k apart
SELECT id AS counter, mode,
       CASE stem WHEN 'papi_tot_ins' THEN 'instructions' WHEN 'papi_tot_cyc' THEN 'cycles'
                 WHEN 'cpu-cycles' THEN 'cycles' WHEN 'branch-instructions' THEN 'branches'
                 WHEN 'papi_br_ins' THEN 'branches' WHEN 'papi_br_msp' THEN 'branch-misses'
                 WHEN 'papi_l1_dcm' THEN 'l1-dcache-load-misses' WHEN 'papi_l1_dcr' THEN 'l1-dcache-loads'
                 WHEN 'papi_l3_ldm' THEN 'llc-load-misses' WHEN 'papi_tlb_dm' THEN 'dtlb-load-misses'
                 ELSE stem END AS kind
FROM (SELECT id, mode, lower(substr(name, 1, length(name) - length(mode))) AS stem
      FROM (SELECT id, name, iif(name GLOB '*:[uk]', substr(name, -2), '') AS mode FROM counter))
