-- Each port as it was last seen before a range's end. A state is confirmed once a minute, so the minute before the range counts too.
SELECT
    toString(s.guid) AS guid, port, true AS watched, ['Down', 'Init', 'Armed', 'Active'][s.state] AS state,
    nullIf(s.mtu, 0) AS mtu, nullIf(s.speed_bps, 0) AS speed_bps,
    toNullable(s.since) AS since, toNullable(least(time, fromUnixTimestamp64Milli(toInt64(@until_ms), 'UTC'))) AS last_seen
FROM port_states AS s
WHERE fabric = @fabric AND s.state > 0
    AND s.since < fromUnixTimestamp64Milli(toInt64(@until_ms)) AND time >= fromUnixTimestamp64Milli(toInt64(@from_ms) - 60000)
ORDER BY s.since DESC, time DESC
LIMIT 1 BY s.guid, port
