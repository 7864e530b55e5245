SELECT job, user, account, name, state, start, end, counted_until, hosts, cluster
FROM jobs
WHERE match(job, @parts) AND start < toDateTime(@until) AND counted_until > toDateTime(@from)
ORDER BY start, length(job), job, cluster, user
