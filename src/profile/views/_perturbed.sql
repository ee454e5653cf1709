-- The counters that `record --validate` found its own recording to perturb, with the text that marks them.
-- A view that shows a counter's value joins this by name, and gives `mark` as the value's X_mark column.
SELECT counter AS name, ' (perturbed)' AS mark
FROM verdict JOIN run ON run.id = verdict.run
WHERE verdict = 'perturbed' AND kind <> 'check'
GROUP BY counter
