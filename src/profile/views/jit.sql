-- Methods that a JVM compiled to machine code, with --jit
-- text: compilations, code_bytes, first_s, last_s, name
SELECT name, sum(compilations) AS compilations, sum(code_bytes) AS code_bytes,
       min(first_s) AS first_s, max(last_s) AS last_s
FROM jit_method JOIN function ON function.id = function
GROUP BY name
ORDER BY code_bytes DESC, name
