-- The figures that follow from two counters, which go by the names in _counter_kinds
SELECT column1 AS name, lower(column2) AS numerator, lower(column3) AS denominator,
       column4 AS scale, column5 AS unit
FROM (VALUES ('instructions-per-cycle', 'instructions', 'cycles', 1.0, NULL),
             ('branch-miss-rate', 'branch-misses', 'branches', 100.0, '%'),
             ('cache-miss-rate', 'cache-misses', 'cache-references', 100.0, '%'),
             ('L1-dcache-miss-rate', 'L1-dcache-load-misses', 'L1-dcache-loads', 100.0, '%'),
             ('LLC-miss-rate', 'LLC-load-misses', 'LLC-loads', 100.0, '%'),
             ('dTLB-miss-rate', 'dTLB-load-misses', 'dTLB-loads', 100.0, '%'),
             ('branch-misses-per-1000-instructions', 'branch-misses', 'instructions', 1000.0, NULL),
             ('cache-misses-per-1000-instructions', 'cache-misses', 'instructions', 1000.0, NULL),
             ('L1-dcache-misses-per-1000-instructions', 'L1-dcache-load-misses', 'instructions', 1000.0, NULL))
