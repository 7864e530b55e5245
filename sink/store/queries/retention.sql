-- On a cluster, NAME_local has the TTL and NAME has none.
SELECT replaceRegexpOne(name, '_local$', '') AS declared, max(extract(engine_full, ' TTL (.*?)(?: SETTINGS .*)?$')) AS ttl
FROM system.tables
WHERE database = currentDatabase()
GROUP BY declared
