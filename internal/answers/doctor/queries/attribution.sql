SELECT fabric, measured, attributed, misfit
FROM
(
    SELECT fabric, max(time) AS measured
    FROM rollup_minutes
    WHERE time >= (SELECT least(max(time), now()) - INTERVAL 20 MINUTE FROM rollup_minutes) AND (@fabric = '' OR fabric = @fabric)
    GROUP BY fabric
) AS m
LEFT JOIN
(
    SELECT fabric, max(time) AS attributed, if(argMax(by_tables, time), medianIf(a.misfit, by_tables), NULL) AS misfit
    FROM (SELECT fabric, time, by_tables, misfit FROM attributed_minutes FINAL ORDER BY time DESC LIMIT 15 BY fabric) AS a
    GROUP BY fabric
) AS done USING fabric
ORDER BY fabric
