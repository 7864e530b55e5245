-- The clusters from which nothing has been loaded for so long that their running jobs no longer count.
SELECT toString(cluster) AS name, countIf(NOT ended) AS running, maxIf(time, NOT ended) AS seen
FROM job_runs FINAL
WHERE NOT withdrawn AND time > now() - INTERVAL 7 DAY
GROUP BY name
HAVING running > 0 AND max(time) < now() - INTERVAL 1 HOUR
ORDER BY name
