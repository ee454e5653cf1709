-- The CPU time that each stage of the cache simulation took
SELECT stage, sum(cpu_s) AS cpu_s, 100 * sum(cpu_s) / (SELECT sum(cpu_s) FROM cache_stage) AS cpu_pct
FROM cache_stage
GROUP BY stage
ORDER BY instr('translation recording recovery simulation attribution', stage)
