-- Each rank's peak resident size: of its largest process, and of all at once
-- key: rank
SELECT name AS rank, host, processes, peak_rss_bytes, together_bytes FROM _memory_groups WHERE scope = 'rank'
ORDER BY together_bytes DESC, name
