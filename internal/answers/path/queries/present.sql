SELECT
    src_guid, src_port, argMax(u.capacity_bps, time) AS capacity_bps,
    sumIf(u.bytes, u.utilization IS NOT NULL) * 8 / sumIf(u.capacity_bps * u.seconds, u.utilization IS NOT NULL) AS utilization
FROM link_usage AS u
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until) AND (src_guid, src_port) IN (@ports)
GROUP BY src_guid, src_port
