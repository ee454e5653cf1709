-- What each simulated run counted in each slice of its time
SELECT run, max(number * step_us / 1e6, from_s) AS start_s, min((number + 1) * step_us / 1e6, until_s) AS end_s,
       json_extract(value, '$[1]') AS instructions,
       json_extract(value, '$[5]') + json_extract(value, '$[8]') AS d1_misses,
       json_extract(value, '$[3]') + json_extract(value, '$[6]') + json_extract(value, '$[9]') AS ll_misses,
       run IN (SELECT run FROM cache_geometry) AS has_caches
FROM (SELECT run, from_s, until_s, step_us, value, json_extract(value, '$[0]') AS number
      FROM sliced_cache, json_each(iif(json_valid(slices), slices, '[]')) WHERE function IS NULL AND type = 'array')
