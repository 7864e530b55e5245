-- A full counter is repeated every five minutes, so one that has not been for longer was cleared.
SELECT
    guid, port, counter,
    sumIf(increase, time > toDateTime(@now) - 3600) AS last_hour, sum(increase) AS last_day,
    maxOrNullIf(time, increase > 0) AS last_rose,
    toBool(argMax(saturated, time) AND max(time) > toDateTime(@now) - 360 - max(seconds)) AS full
FROM port_errors
WHERE fabric = @fabric AND time > toDateTime(@now) - 86400 AND time <= toDateTime(@until) AND (guid, port) IN (@ports)
GROUP BY guid, port, counter
HAVING last_day > 0 OR full
ORDER BY last_hour DESC, last_day DESC, counter
