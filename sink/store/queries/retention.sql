SELECT
    replaceRegexpOne(name, '_local$', '') AS declared,
    max(toUInt32OrZero(extract(engine_full, 'toIntervalDay\\(1\\)\\)? \\+ toIntervalDay\\((\\d+)\\)'))) AS days
FROM system.tables
WHERE database = currentDatabase()
GROUP BY declared
