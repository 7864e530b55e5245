-- For each cluster, the seconds since its jobs were last stored, or since a job that is still running was last seen.
SELECT
    toString(cluster) AS cluster_name,
    toInt64(dateDiff('second', least(toDateTime(max(loaded_at)), coalesce(minOrNullIf(time, NOT ended AND time > now() - INTERVAL 1 DAY), now())), now())) AS seconds
FROM job_runs FINAL
WHERE NOT withdrawn
GROUP BY cluster
