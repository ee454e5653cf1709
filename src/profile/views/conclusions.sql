-- A check's verdicts in words: what can be trusted, what cannot, and what to do
WITH judged AS MATERIALIZED (
         SELECT rowid AS position, *, iif(instr(technique, ' '), '''' || technique || '''', technique) AS label,
                CASE technique WHEN 'sampling' THEN 'tare record -x ''*''' WHEN 'default' THEN 'tare record'
                               WHEN 'probes' THEN 'tare record -F 0 --budget none' END AS command
         FROM verdict ORDER BY rowid),
     by_counter AS (
         SELECT run, counter, min(position) AS position,
                group_concat(label, ' or ') FILTER (WHERE verdict = 'valid') AS valid,
                group_concat(label, ' or ') FILTER (WHERE verdict = 'perturbed') AS perturbed,
                coalesce(min(position) FILTER (WHERE verdict = 'valid' AND technique = 'default'),
                         min(position) FILTER (WHERE verdict = 'valid')) AS advised,
                max(verdict = 'inconclusive') AS is_open
         FROM judged GROUP BY run, counter),
     findings AS (
         SELECT run, counter, position, iif(valid IS NULL, 2, 1) AS part,
                CASE WHEN valid IS NULL THEN ' cannot be trusted under ' || perturbed
                     ELSE ' can be trusted under ' || valid || coalesce(', but not under ' || perturbed, '')
                END AS finding,
                CASE WHEN perturbed IS NULL THEN NULL
                     WHEN valid IS NOT NULL
                     THEN 'with ' || (SELECT coalesce(command, label) FROM judged WHERE position = advised)
                     WHEN NOT is_open THEN 'without a profiler, or check a lighter setting' END AS remedy
         FROM by_counter WHERE coalesce(valid, perturbed) IS NOT NULL
         UNION ALL
         SELECT run, counter, min(position), 5, ' could not be checked: ' || rtrim(not_measured, '.'), NULL
         FROM judged WHERE verdict = 'unavailable' GROUP BY run, counter, not_measured),
     listed AS MATERIALIZED (
         SELECT *, iif(position = max(position) OVER (PARTITION BY run, finding, remedy), ' and ', ', ') AS joint
         FROM findings ORDER BY position)
SELECT message FROM (
    SELECT run, part, min(position) AS position,
           group_concat(counter, joint) || finding || '.'
           || coalesce(iif(count(*) > 1, ' Measure them ', ' Measure it ') || remedy || '.', '') AS message
    FROM listed GROUP BY run, finding, remedy
    UNION ALL
    SELECT run, 3, position,
           'It is not yet clear whether ' || counter || ' can be trusted under ' || label || '. '
           || CASE WHEN more_runs <= 10000 THEN printf('Check again with --runs %d.', runs + more_runs)
                   ELSE 'It is too near the margin for more runs to tell, so try another --margin.' END
    FROM judged WHERE verdict = 'inconclusive' AND runs >= 3
    UNION ALL
    SELECT run, 3, min(position),
           printf('A verdict takes at least 3 runs of each, and %d finished. Check again with more --runs or --max-time.',
                  min(runs))
    FROM judged WHERE verdict = 'inconclusive' AND runs < 3 GROUP BY run
    UNION ALL
    SELECT run, 4, min(position),
           printf('%s is small here, so a change of up to %s counts as none.', counter,
                  iif(tolerance < 1, tolerance, printf('%,d', tolerance)) || coalesce(' ' || unit, ''))
    FROM judged JOIN experiment USING (run)
    WHERE verdict = 'valid' AND 100 * abs(measured - baseline) > margin_pct * abs(baseline)
    GROUP BY run, counter)
ORDER BY run, part, position
