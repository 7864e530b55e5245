SELECT id, fabric, toUnixTimestamp64Milli(valid_from) AS valid_from_ms, token
FROM {table}
WHERE id >= @id
ORDER BY id, loaded_at
LIMIT 1 BY id
