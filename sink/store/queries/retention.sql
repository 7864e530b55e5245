SELECT max(toUInt32OrZero(extract(engine_full, 'toIntervalDay\\(1\\)\\)? \\+ toIntervalDay\\((\\d+)\\)')))
FROM system.tables
WHERE database = currentDatabase() AND name IN (@table, concat(@table, '_local'))
