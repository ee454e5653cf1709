-- The view `cache-inclusive` by run
SELECT name, module, 'run' AS grain, run AS owner, Ir, calls, I1mr, ILmr, Dr, D1mr, DLmr, Dw, D1mw, DLmw, Bc, Bcm, Bi, Bim
FROM cache_call JOIN _function_names ON function = callee
