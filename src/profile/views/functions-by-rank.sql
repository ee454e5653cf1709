-- Calls and time of each function on each rank
-- text: rank, calls, total_s, self_s, cpu_total_s, cpu_self_s, name, module
-- spare: cpu_total_s, module
-- flags: calls_exact, total_exact, self_exact
SELECT rank, name, module, calls, calls_exact, total_s, time_exact AS total_exact, self_s, time_exact AS self_exact,
       cpu_total_s, cpu_self_s
FROM _rank_functions JOIN _function_names USING (function)
ORDER BY max(coalesce(cpu_self_s, 0), coalesce(self_s, 0)) DESC, max(coalesce(cpu_total_s, 0), coalesce(total_s, 0)) DESC,
         calls DESC, name, rank
