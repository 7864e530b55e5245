-- Only the high half of a series is compared. It stands for the agent and its ifIndex, whatever the snapshot says of the port.
SELECT least(count(), 1) AS n
FROM {table}
WHERE time = fromUnixTimestamp64Milli(toInt64(@time_ms), 'UTC') AND guid = @guid AND fabric = @fabric
    AND arrayExists(series -> bitShiftRight(series, 32) = @interface, `ports.series`)
