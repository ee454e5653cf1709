-- The counters that `record --validate` found its own recording to perturb, with the text that marks them.
-- A view that shows a counter's value looks it up here by name, and gives `mark` as the value's X_mark column.
WITH found AS (SELECT counter AS name FROM verdict JOIN run ON run.id = verdict.run
               WHERE verdict = 'perturbed' AND kind <> 'check')
SELECT name, ' (perturbed)' AS mark
FROM (SELECT name FROM found
      UNION
      SELECT ratio.name || mode
      FROM found JOIN counter USING (name) JOIN _counter_kinds ON _counter_kinds.counter = counter.id
      JOIN _counter_ratios ratio ON kind IN (numerator, denominator))
