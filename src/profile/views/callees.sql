-- What each function calls, by sampled CPU time; choose one with --function
-- text: total_s, share_pct, inlined_s, function, callee, callee_module
-- spare: inlined_s, callee_module
-- flags: total_exact, inlined_exact
SELECT caller.name AS function, caller.module, callee.name AS callee, callee.module AS callee_module,
       _calls.total_s, 0 AS total_exact, 100 * _calls.total_s / whole.total_s AS share_pct, samples,
       inlined_s, 0 AS inlined_exact
FROM _calls
JOIN _function_names callee ON callee.function = _calls.callee
JOIN _function_names caller ON caller.function = _calls.caller
JOIN _whole_totals whole ON whole.function = _calls.caller
ORDER BY whole.total_s DESC, whole.function, _calls.total_s DESC
