-- For each cluster, the seconds since a stored job last ended or was seen, or since one that is still running was last seen.
-- The time of loading says nothing, since a file of last week's jobs can be loaded today.
SELECT
    toString(cluster) AS cluster_name,
    toInt64(dateDiff('second', least(toDateTime(max(time)), now(), coalesce(minOrNullIf(time, NOT ended AND time > now() - INTERVAL 1 DAY), now())), now())) AS seconds
FROM job_runs FINAL
WHERE NOT withdrawn
GROUP BY cluster
