SELECT
    fabric, src_guid, toUInt8(0) AS src_port, argMax(u.src_name, time) AS src_name, dst_guid, toUInt8(0) AS dst_port, argMax(u.dst_name, time) AS dst_name,
    max(u.links) AS links,
    max(u.src_tier) AS src_tier,
    sum(u.bytes) AS bytes,
    sumIf(u.seconds, u.bytes IS NOT NULL) AS seconds,
    argMax(u.capacity_bps, (u.links, time)) AS capacity_bps,
    sumIf(u.utilization * u.capacity_bps * u.seconds, u.utilization IS NOT NULL) / sumIf(u.capacity_bps * u.seconds, u.utilization IS NOT NULL) AS utilization,
    max(u.peak_utilization) AS peak_utilization,
    max(u.over_capacity) AS over_capacity
FROM segment_usage{period} AS u
WHERE time >= toDateTime(@from) AND time < toDateTime(@until) AND (@fabric = '' OR fabric = @fabric)
GROUP BY fabric, src_guid, dst_guid
HAVING @name = '' OR positionCaseInsensitiveUTF8(src_name, @name) > 0 OR positionCaseInsensitiveUTF8(dst_name, @name) > 0 OR src_guid = lower(@name) OR dst_guid = lower(@name)
ORDER BY utilization DESC NULLS LAST, bytes DESC NULLS LAST, src_guid, dst_guid
LIMIT @limit
