-- An array's id stands for its tasks, such as 5_1, and a heterogeneous job's for its components, such as 6+0.
SELECT job, user, account, name, state, start, end, counted_until, hosts, cluster
FROM jobs
WHERE (job = @job OR replaceRegexpOne(job, '[_+][0-9]+$', '') = @job) AND start < toDateTime(@until) AND counted_until > toDateTime(@from)
ORDER BY start, length(job), job, cluster, user
