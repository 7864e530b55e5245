SELECT job, user, account, name, state, start, end, counted_until, hosts, cluster
FROM jobs
WHERE start < toDateTime(@until) AND counted_until > toDateTime(@from)
ORDER BY start, job, cluster, user
