SELECT
    src_guid AS guid, src_port AS port,
    sumIf(u.seconds, u.bytes IS NOT NULL) AS seconds,
    assumeNotNull(sum(u.bytes) * 8 / seconds) AS bps,
    sumIf(u.bytes, u.utilization IS NOT NULL) * 8 / sumIf(u.capacity_bps * u.seconds, u.utilization IS NOT NULL) AS utilization,
    max(u.peak_utilization) AS peak_utilization,
    sum(u.wait_share * u.wait_seconds) / nullIf(sumIf(u.wait_seconds, u.wait_share IS NOT NULL), 0) AS wait_share
FROM link_usage AS u
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until) AND (src_guid, src_port) IN (@ports)
GROUP BY src_guid, src_port
HAVING seconds > 0
