-- On a cluster, NAME_local has the TTL and NAME has none. A last rule that only recompresses is left out.
-- Leaving out the views spares ClickHouse writing out their long texts.
SELECT replaceRegexpOne(name, '_local$', '') AS declared, max(extract(engine_full, ' TTL (.*?)(?:, [^,]* RECOMPRESS [^,]*?)?(?: SETTINGS .*)?$')) AS ttl
FROM system.tables
WHERE database = currentDatabase() AND engine != 'View'
GROUP BY declared
