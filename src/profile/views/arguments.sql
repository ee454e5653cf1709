-- Calls by the value of a parameter (--args)
-- text: calls, share_pct, name, argument, value
-- key: name, module, argument, value
-- flags: calls_exact
-- overview: 3
-- only-if: SELECT 1 FROM argument_value
SELECT name, module, argument, value, sum(calls) AS calls,
       min(min(exact)) OVER (PARTITION BY function, argument) AS calls_exact,
       100.0 * sum(calls) / sum(sum(calls)) OVER (PARTITION BY function, argument) AS share_pct
FROM argument_value JOIN _function_names USING (function)
GROUP BY function, argument, value
ORDER BY sum(calls) DESC, name, argument, value
