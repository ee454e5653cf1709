-- Instructions and misses by caller (cache --callers); choose one function with --function
-- text: calls, Ir, Dr, D1mr, DLmr, Dw, D1mw, DLmw, Bcm, function, caller
-- spare: DLmw, Dw, Dr
-- key: function, module, caller, caller_module
-- compare: Ir
SELECT called.name AS function, called.module, calling.name AS caller, calling.module AS caller_module,
       sum(calls) AS calls,
       sum(Ir) AS Ir, sum(I1mr) AS I1mr, sum(ILmr) AS ILmr,
       sum(Dr) AS Dr, sum(D1mr) AS D1mr, sum(DLmr) AS DLmr,
       sum(Dw) AS Dw, sum(D1mw) AS D1mw, sum(DLmw) AS DLmw,
       sum(Bc) AS Bc, sum(Bcm) AS Bcm, sum(Bi) AS Bi, sum(Bim) AS Bim
FROM cache_call
JOIN _function_names called ON called.function = cache_call.callee
JOIN _function_names calling ON calling.function = cache_call.caller
GROUP BY cache_call.callee, cache_call.caller
ORDER BY sum(Ir) DESC, called.name, calling.name
