-- The ranks that others wait for, where they wait, and what the late one did instead
-- text: rank, caused_wait_s, wait_s, instead, instead_s, others_s, awaited_in
-- spare: wait_s, awaited_in
-- flags: caused_wait_exact, wait_exact, instead_exact, others_exact
-- key: rank
-- overview: 6
-- only-if: SELECT 1 FROM mpi_caller LIMIT 1 OFFSET 1
-- A rank that is late because it waits itself only passes the delay on, so those that wait least come first.
-- `instead` is the function outside MPI in which it ran, or its main thread slept, longest beyond the other ranks.
WITH late AS MATERIALIZED (
         SELECT * FROM _mpi_ranks WHERE caused_wait_s >= (SELECT max(caused_wait_s) / 10 FROM _mpi_ranks) AND caused_wait_s > 0
         ORDER BY caused_wait_s - coalesce(wait_s, 0) DESC LIMIT 32),
     spent AS (
         SELECT function, rank, '' AS how, self_s AS seconds FROM _rank_samples
         UNION ALL
         SELECT function, NULL, '', self_us / 1e6 FROM run CROSS JOIN sample_function ON run = id WHERE kind = 'pool'
         UNION ALL
         SELECT function, ranked_process.rank, ', blocked (' || kind || ')', (certain_us + estimated_us) / 1e6
         FROM _ranked_processes ranked_process JOIN process ON process.id = ranked_process.process
         JOIN thread ON thread.process = process.id AND tid = pid
         CROSS JOIN wait_stack ON wait_stack.thread = thread.id JOIN wait_site ON wait_site.run = process.run AND wait_site.stack = wait_stack.stack),
     gathered AS MATERIALIZED (
         SELECT function, how, iif(rank IN (SELECT rank FROM late), rank, NULL) AS rank, total(seconds) AS own_s
         FROM spent WHERE seconds > 0 GROUP BY function, how, 3),
     compared AS (
         SELECT rank, name || how AS instead, own_s,
                (sum(own_s) OVER (PARTITION BY function, how) - own_s) / (SELECT count(DISTINCT rank) - 1 FROM _mpi_ranks) AS others_s
         FROM gathered JOIN _function_names USING (function)
         WHERE function NOT IN _mpi_functions AND name != '[not sampled]'),
     -- Where ranks take turns at being late, none has more than the others: then it is their largest.
     chosen AS (
         SELECT rank, instead, own_s, others_s, max(own_s - 0.9 * others_s)
         FROM compared WHERE own_s >= (SELECT 5 * coalesce(sum(sampled_s) / sum(samples), 0) FROM sample_run)
         GROUP BY rank)
SELECT rank, caused_wait_s, 0 AS caused_wait_exact, wait_s, 0 AS wait_exact, instead, own_s AS instead_s, 0 AS instead_exact,
       others_s, 0 AS others_exact, routine || ' in ' || place AS awaited_in, file, line
FROM late LEFT JOIN chosen USING (rank) LEFT JOIN _parallel_sites ON site = late_site
ORDER BY caused_wait_s - coalesce(wait_s, 0) DESC, rank
