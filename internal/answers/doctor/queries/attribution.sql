SELECT fabric, measured, attributed, by_tables, misfit
FROM
(
    SELECT fabric, max(time) AS measured
    FROM rollup_minutes
    WHERE time >= (SELECT least(max(time), now()) - INTERVAL 20 MINUTE FROM rollup_minutes) AND (@fabric = '' OR fabric = @fabric)
    GROUP BY fabric
) AS m
LEFT JOIN
(
    SELECT fabric, max(time) AS attributed, argMax(a.by_tables, time) AS by_tables, medianIf(a.misfit, a.by_tables AND busy) AS misfit
    FROM
    (
        SELECT fabric, time, by_tables, misfit, (fabric, time) GLOBAL IN
        (
            SELECT fabric, time FROM tier_minutes FINAL
            WHERE kind = 'switch' AND time >= (SELECT least(max(time), now()) - INTERVAL 1 DAY FROM tier_minutes)
            GROUP BY fabric, time
            HAVING sum(bps) / sum(links) >= @idle_bps
        ) AS busy
        FROM (SELECT fabric, time, by_tables, misfit FROM attributed_minutes FINAL ORDER BY time DESC LIMIT 15 BY fabric)
    ) AS a
    GROUP BY fabric
) AS done USING fabric
ORDER BY fabric
