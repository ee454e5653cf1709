-- Each change that the budget made to a probe
-- text: time_s, pid, level, stride, name, module
SELECT time_s, pid, name, module, level, stride
FROM probe_level JOIN _function_names USING (function) JOIN process ON process.id = probe_level.process
ORDER BY time_s, name
