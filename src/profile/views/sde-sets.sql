-- The most frequent members of each counting set of software-defined events
-- text: count, number, text, key, type_id, name
SELECT name, sum(count) AS count, type_id, key, min(number) AS number, min(text) AS text, min(hex) AS hex,
       (SELECT mark FROM _perturbed p WHERE p.name = counter.name) AS count_mark
FROM sde_member JOIN counter ON counter.id = counter
GROUP BY counter.id, type_id, key
ORDER BY counter.id, sum(count) DESC, type_id, min(number), key
