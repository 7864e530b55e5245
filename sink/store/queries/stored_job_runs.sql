-- The view jobs hides the columns that a new row needs to replace a stored one.
SELECT job, user, account, name, state, start, time, ended, hosts, cluster, namesake, withdrawn
FROM {table} FINAL
WHERE if(ended, time, time + INTERVAL 1 HOUR) >= toDateTime(@from)
ORDER BY start, job, cluster, namesake
