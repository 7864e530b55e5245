SELECT
    src_guid, src_port, coalesce(sum(u.bytes), 0) AS bytes, sumIf(u.seconds, u.bytes IS NOT NULL) AS seconds,
    coalesce(sumIf(u.bytes, u.utilization IS NOT NULL), 0) * 8.0 AS rated_bits,
    coalesce(sumIf(u.capacity_bps * u.seconds, u.utilization IS NOT NULL), 0) AS capacity_bits,
    coalesce(minIf(u.capacity_bps, u.capacity_bps > 0), 0) AS slowest_bps,
    coalesce(sum(u.wait_share * u.wait_seconds), 0) AS waited_seconds, sumIf(u.wait_seconds, u.wait_share IS NOT NULL) AS wait_seconds,
    toBool(coalesce(waited_seconds / wait_seconds >= (SELECT value FROM health_thresholds WHERE name = 'congested_share'), false)) AS congested
FROM link_usage AS u
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until)
    AND time GLOBAL IN (SELECT time FROM attributed_minutes WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until))
GROUP BY src_guid, src_port
