SELECT fabric, toInt64(time) AS start_s, sum(m.measured_ms) AS measured_ms, sum(m.packets) AS packets
FROM
(
    SELECT fabric, time, sum(byte_ms) AS measured_ms, toUInt64(0) AS packets
    FROM rollup_minutes
    WHERE time >= toDateTime(@from) AND time < toDateTime(@until)
    GROUP BY fabric, time
    UNION ALL
    SELECT fabric, toStartOfMinute(p.time) AS time, toUInt64(0) AS measured_ms, count() AS packets
    FROM raw_packets AS p
    WHERE p.time >= toDateTime(@from) AND p.time < toDateTime(@until)
    GROUP BY fabric, time
) AS m
WHERE @fabric = '' OR fabric = @fabric
GROUP BY fabric, time
HAVING measured_ms > 0
