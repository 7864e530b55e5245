INSERT INTO {table} (fabric, time, kind, src_tier, dst_tier, worked_at, links, bytes, bps, capacity_bps, max_link_utilization, links_by_tenth)
SELECT
    fabric, time, kind, src_tier, dst_tier, now64(6), count(), sum(assumeNotNull(bytes)), sum(assumeNotNull(bytes) * 8 / seconds),
    if(count(capacity_bps) = count(), sum(capacity_bps), NULL), max(utilization),
    countResample(0, 10, 1)(toUInt8(if(utilization IS NULL, 10, least(floor(assumeNotNull(utilization) * 10), 9))))
FROM link_usage
WHERE fabric = @fabric AND time BETWEEN toDateTime(@from) AND toDateTime(@last) AND toInt64(time) IN (@starts) AND bytes IS NOT NULL
GROUP BY fabric, time, kind, src_tier, dst_tier
