-- A target with no row for a day has been taken out of the settings.
SELECT toString(d.target) AS target, argMax(d.time, step) AS time, argMax(d.failure, step) AS failure
FROM notice_deliveries AS d
WHERE d.time > now() - INTERVAL 1 DAY
GROUP BY target
ORDER BY target
