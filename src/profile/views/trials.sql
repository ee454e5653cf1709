-- The raw values of every run that a check made
SELECT trial.id AS trial, block, pass, start_s, technique, counter, value
FROM trial JOIN trial_value ON trial_value.trial = trial.id
ORDER BY trial.id, trial_value.rowid
