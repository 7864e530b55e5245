SELECT 'port_samples' AS place, toString(guid) AS guid, port, coalesce(sum(tx_bytes), 0) AS bytes, count() AS rows
FROM port_samples WHERE fabric = @fabric AND time >= toDateTime(@from) GROUP BY guid, port
UNION ALL
SELECT 'minutes', toString(src_guid), src_port, sum(bytes), toUInt64(0)
FROM rollup_minutes WHERE fabric = @fabric AND time >= toStartOfMinute(toDateTime(@from)) AND source = 'agent_tx' GROUP BY src_guid, src_port
