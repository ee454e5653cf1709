-- Parallel efficiency, and what the rest of the ranks' and threads' time is lost to
-- layout: record
-- The first four add up to 100. Serial time includes starting and ending MPI. There is no row unless waiting can be
-- told from work: not for one rank of several, nor for regions that run tasks.
WITH mpi AS (SELECT total(bounds_s + (mpi_s - bounds_s) / at_once) AS mpi_s, total(bounds_s) AS bounds_s,
                    total(wait_s / at_once) AS wait_s, count(wait_s) > 0 OR count(*) = 0 AS is_split FROM _mpi_ranks),
     region AS (
         SELECT total((elapsed_s - working_s) * openmp_region.threads / member.threads) AS imbalance_s,
                total(elapsed_s * max(1 - openmp_region.threads / member.threads, 0)) AS narrow_s,
                total(iif(working_s IS NULL, elapsed_s, 0)) AS unknown_s
         FROM _parallel_processes member JOIN openmp_region USING (process) WHERE NOT nested),
     whole AS (SELECT sum(life_s) AS life_s, total(max(life_s - regions_s - mpi_s, 0) * (1 - 1.0 / threads)) AS alone_s
               FROM _parallel_processes),
     lost AS (
         SELECT wait_s + imbalance_s AS balance_s, mpi_s - bounds_s - wait_s AS moving_s, bounds_s + alone_s + narrow_s AS serial_s,
                bounds_s, max(life_s, mpi_s + imbalance_s + alone_s + narrow_s) / 100 AS percent_s
         FROM whole, mpi, region WHERE life_s > 0 AND is_split AND unknown_s < life_s / 20)
SELECT 100 - (balance_s + moving_s + serial_s) / percent_s AS efficiency_pct, balance_s / percent_s AS load_balance_loss_pct,
       moving_s / percent_s AS communication_loss_pct, serial_s / percent_s AS serial_loss_pct,
       bounds_s / percent_s AS mpi_startup_pct
FROM lost
