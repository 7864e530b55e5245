SELECT toInt64(time) AS start_s, toUInt64(s.changes) AS changes, toBool(time + @period <= now() AND changed_at + @quiet <= now()) AS is_ready
FROM {table} AS s FINAL
WHERE time >= toDateTime(@from) AND toInt64(toStartOfHour(time)) < @until AND s.changes > settled.1
