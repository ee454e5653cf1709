-- Each counter under perf's usual name for it
SELECT id AS counter,
       CASE name WHEN 'PAPI_TOT_INS' THEN 'instructions' WHEN 'PAPI_TOT_CYC' THEN 'cycles'
                 WHEN 'cpu-cycles' THEN 'cycles' WHEN 'branch-instructions' THEN 'branches'
                 WHEN 'PAPI_BR_INS' THEN 'branches' WHEN 'PAPI_BR_MSP' THEN 'branch-misses'
                 WHEN 'PAPI_L1_DCM' THEN 'L1-dcache-load-misses' WHEN 'PAPI_L1_DCR' THEN 'L1-dcache-loads'
                 WHEN 'PAPI_TLB_DM' THEN 'dTLB-load-misses'
                 ELSE name END AS kind
FROM counter
