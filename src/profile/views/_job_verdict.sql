-- The lines that a parallel program's overview starts with
WITH whole AS MATERIALIZED (SELECT * FROM view_efficiency)
SELECT printf('parallel efficiency %.0f%%; lost: %.0f%% to load imbalance, %.0f%% to communication, %.0f%% to serial time',
              efficiency_pct, load_balance_loss_pct, communication_loss_pct, serial_loss_pct)
       || iif(mpi_startup_pct >= 0.5, printf(' (%.0f%% starting and ending MPI)', mpi_startup_pct), '') AS message
FROM whole
UNION ALL
SELECT printf('%6.1f%%  ', lost_pct)
       || CASE kind WHEN 'waiting' THEN 'waiting' || coalesce(' for rank ' || late_rank, '') || ' in ' || name || ', in '
                    WHEN 'imbalance' THEN 'imbalance of the parallel region in '
                    WHEN 'serial' THEN 'serial time before the parallel region in '
                    ELSE kind || ' in ' || name || ', in ' END || place
FROM whole, (SELECT * FROM view_losses WHERE lost_pct >= 0.05 LIMIT 3)
