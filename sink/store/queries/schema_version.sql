SELECT max(version) AS version, max(oldest_binary) AS oldest_binary FROM schema_migrations
