SELECT toBool(getSetting('cloud_mode') OR count() > 0) FROM system.tables WHERE database = @database AND engine LIKE 'Shared%MergeTree'
