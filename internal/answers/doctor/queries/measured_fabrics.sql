-- A week of minutes is slow to read, so only those of unsettled hours are. Workers that note no changes write rollup_hours.
SELECT groupUniqArray(toString(fabric))
FROM
(
    SELECT DISTINCT fabric FROM link_hours WHERE time >= now() - INTERVAL 7 DAY
    UNION ALL
    SELECT DISTINCT fabric FROM rollup_hours WHERE time >= now() - INTERVAL 7 DAY
    UNION ALL
    SELECT DISTINCT fabric FROM rollup_minutes
    WHERE time >= now() - INTERVAL 7 DAY AND toStartOfHour(time) GLOBAL IN (SELECT time FROM hour_states FINAL WHERE changes > settled.1)
)
