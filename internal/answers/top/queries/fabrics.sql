-- The newest minute is the last that is over and has had time to be stored.
SELECT toString(fabric) AS name, toInt64(least(newest, toStartOfMinute(now() - 110))) AS newest
FROM (SELECT DISTINCT fabric FROM snapshots) AS known
LEFT JOIN
(
    SELECT fabric, max(time) AS newest
    FROM rollup_minutes
    WHERE time >= (SELECT least(max(time), now()) - 600 FROM rollup_minutes)
    GROUP BY fabric
) AS recent USING fabric
ORDER BY name
