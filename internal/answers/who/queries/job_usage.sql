SELECT
    src_guid, src_port, coalesce(sum(u.bytes), 0) AS bytes,
    sumIf(u.bytes, u.utilization IS NOT NULL) * 8 / sumIf(u.capacity_bps * u.seconds, u.utilization IS NOT NULL) AS utilization,
    sum(xmit_wait_ticks) / sumIf(seconds, xmit_wait_ticks IS NOT NULL)
        * (SELECT value FROM health_thresholds WHERE name = 'xmit_wait_tick_ns') / 1e9 AS wait_share,
    toBool(coalesce(wait_share >= (SELECT value FROM health_thresholds WHERE name = 'congested_share'), false)) AS congested
FROM link_usage AS u
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until)
    AND time IN (SELECT time FROM attributed_minutes WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until))
GROUP BY src_guid, src_port
