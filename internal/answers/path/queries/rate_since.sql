-- What a port sent, in bits a second, in the intervals that began after a moment. The source that covers most counts.
SELECT sum(if(guid = @guid AND port = @port, tx_bytes, rx_bytes) AS sent) * 8 / sum(seconds) AS bps
FROM port_samples
WHERE fabric = @fabric AND (guid, port) IN (@ends) AND time > fromUnixTimestamp64Milli(toInt64(@from_ms))
    AND toUnixTimestamp64Milli(time) - round(seconds * 1000) >= @from_ms AND sent IS NOT NULL
GROUP BY guid, port, agent, sub_agent
ORDER BY sum(seconds) DESC, guid, port, agent, sub_agent
LIMIT 1
