SELECT * FROM jobs
WHERE start < toDateTime(@until) AND counted_until > toDateTime(@from)
ORDER BY start, job
