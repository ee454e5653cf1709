-- Each host's peak resident size: of its largest process, and of all at once. Shared pages count in each
-- key: host
SELECT host, ranks, processes, peak_rss_bytes, together_bytes FROM _memory_groups WHERE scope = 'host'
ORDER BY together_bytes DESC, host
