SELECT toString(guid) AS guid, toUnixTimestamp64Milli(max(time)) AS newest_ms
FROM port_samples
WHERE fabric = @fabric AND guid IN (@guids) AND port = 1 AND time > fromUnixTimestamp64Milli(toInt64(@after_ms), 'UTC')
GROUP BY guid
