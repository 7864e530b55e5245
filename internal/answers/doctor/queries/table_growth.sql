-- What one table holds, and what it gained in the last day. One that was begun since is judged by the time
-- that it has had, but by no less than an hour, which is the longest period of a row.
WITH (
    SELECT (sum(bytes_on_disk), sum(rows)) FROM system.parts WHERE database = currentDatabase() AND table = @table AND active
) AS held
SELECT
    toFloat64(assumeNotNull(held.1)) AS bytes,
    if(count() = 0, 0, count() * bytes / greatest(assumeNotNull(held.2), 1) * 86400 / greatest(dateDiff('second', min(toDateTime(time)), now()), 3600)) AS daily_bytes
FROM {table}
WHERE time >= now() - INTERVAL 1 DAY
