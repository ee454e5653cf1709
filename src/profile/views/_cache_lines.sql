-- What was counted at each source line, with or without simulation
SELECT * FROM cache_line
UNION ALL
SELECT run, function, file, line, Ir, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, Bc, Bcm, Bi, Bim
FROM instruction_line
