-- A table that is not partitioned by the day has no date here, and gives no row.
SELECT table, partition_id, sum(bytes_on_disk) AS bytes
FROM system.parts
WHERE database = currentDatabase() AND table = @table AND active AND rows > 0
    AND match(partition, '^\\d{4}-\\d{2}-\\d{2}$') AND toDateOrNull(partition) < today() - @days
GROUP BY table, partition_id
ORDER BY partition_id
