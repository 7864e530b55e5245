SELECT
    name, value, preset, meaning,
    toBool(name GLOBAL IN (SELECT name FROM threshold_log GROUP BY name HAVING argMax(tuple(value), time).1 IS NOT NULL)) AS is_set
FROM health_thresholds
ORDER BY name
