SELECT least(count(), 1) AS n
FROM {table}
WHERE time = fromUnixTimestamp64Milli(toInt64(@time_ms), 'UTC') AND guid = @guid AND port = @port
    AND fabric = @fabric AND agent = @agent AND sub_agent = @sub_agent AND ifindex = @ifindex AND batch >= @batch
