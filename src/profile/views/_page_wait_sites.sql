-- The stacks that wait, and for what
SELECT stack, name, module, kind, min(idle) AS idle FROM wait_site JOIN _function_names USING (function) GROUP BY stack
