SELECT least(count(), 1) AS n
FROM {table}
WHERE time = toDateTime(intDiv(@time_ms, 1000), 'UTC') AND src_guid = @guid AND src_port = @port
    AND fabric = @fabric AND source = @source AND observer = @observer
    AND ledger IN (@ledger, @former_ledger) AND last_batch >= @batch
