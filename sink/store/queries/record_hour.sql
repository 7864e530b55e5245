INSERT INTO {table} (time, changed_at, settled, rollup_minutes_ms) SELECT @start, 0, (@changes, @id), @minutes_ms
