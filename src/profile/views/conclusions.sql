-- A check's verdicts in words: which technique to use for which counter, and what would settle the rest
WITH judged AS MATERIALIZED (
         SELECT rowid AS position, *, iif(instr(technique, ' '), '''' || technique || '''', technique) AS label
         FROM verdict ORDER BY rowid),
     by_counter AS (
         SELECT run, counter, min(position) AS position,
                group_concat(label, ' or ') FILTER (WHERE verdict = 'valid') AS valid,
                group_concat(label, ' and ') FILTER (WHERE verdict = 'perturbed') AS perturbed,
                max(verdict = 'inconclusive') AS is_open
         FROM judged GROUP BY run, counter ORDER BY position)
SELECT message FROM (
    SELECT run, 1 AS part, min(position) AS position,
           group_concat(counter, ', ') || ': '
           || CASE WHEN valid IS NOT NULL THEN 'use ' || valid || coalesce('; perturbed by ' || perturbed, '')
                   WHEN is_open THEN 'perturbed by ' || perturbed
                   ELSE 'perturbed by ' || perturbed || '; measure without a profiler' END || '.' AS message
    FROM by_counter WHERE coalesce(valid, perturbed) IS NOT NULL
    GROUP BY run, valid, perturbed, valid IS NULL AND is_open
    UNION ALL
    SELECT run, 2, position,
           counter || ' under ' || label || ' is open: '
           || CASE WHEN more_runs <= 10000
                   THEN printf('about %d more run%s of each would settle it (--runs %d).',
                               more_runs, iif(more_runs = 1, '', 's'), runs + more_runs)
                   ELSE 'it is too near the margin for more runs to settle; try another --margin.' END
    FROM judged WHERE verdict = 'inconclusive' AND runs >= 3
    UNION ALL
    SELECT run, 2, min(position), printf('A verdict takes at least 3 runs of each, and %d finished.', min(runs))
    FROM judged WHERE verdict = 'inconclusive' AND runs < 3 GROUP BY run
    UNION ALL
    SELECT run, 3, min(position),
           printf('%s is small here, so a change of up to %s counts as none.', counter,
                  iif(tolerance < 1, tolerance, printf('%,d', tolerance)) || coalesce(' ' || unit, ''))
    FROM judged JOIN experiment USING (run)
    WHERE verdict = 'valid' AND 100 * abs(measured - baseline) > margin_pct * abs(baseline)
    GROUP BY run, counter
    UNION ALL
    SELECT run, 4, min(position), replace(group_concat(DISTINCT counter), ',', ', ') || ': unavailable: ' || not_measured
    FROM judged WHERE verdict = 'unavailable' GROUP BY run, not_measured)
ORDER BY run, part, position
