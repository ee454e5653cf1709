-- The distribution of each recorder of software-defined events
-- text: count, min, q1, median, q3, max, type, name
-- spare: type, q1, q3
-- flags: min_exact, q1_exact, median_exact, q3_exact, max_exact, type_exact
SELECT name, count, min, q1, median, q3, max, type,
       ends_exact AS min_exact, quartiles_exact AS q1_exact, quartiles_exact AS median_exact,
       quartiles_exact AS q3_exact, ends_exact AS max_exact, NOT type_inferred AS type_exact, description,
       (SELECT mark FROM _perturbed p WHERE p.name = counter.name || ':CNT') AS count_mark
FROM _sde_quartiles JOIN counter ON counter.id = counter
ORDER BY counter.id
