-- A node's ports are read together, so its rate is their bytes over the longest that any was measured.
-- Each link's own rate would count twice the traffic that moved from a pulled cable to another.
INSERT INTO {table} (fabric, time, kind, src_tier, dst_tier, worked_at, links, bytes, bps, capacity_bps, max_link_utilization, links_by_tenth)
SELECT
    fabric, time, kind, src_tier, dst_tier, now64(6), sum(links), sum(node_bytes), sum(node_bytes * 8 / span_seconds),
    if(sum(rated_links) = sum(links), toUInt64(round(sum(capacity_bits / span_seconds))), NULL), max(busiest), sumForEach(by_tenth)
FROM
(
    SELECT
        fabric, time, kind, src_tier, dst_tier, count() AS links, count(capacity_bps) AS rated_links,
        sum(assumeNotNull(bytes)) AS node_bytes, max(seconds) AS span_seconds, sum(capacity_bps * seconds) AS capacity_bits, max(utilization) AS busiest,
        countResample(0, 10, 1)(toUInt8(if(utilization IS NULL, 10, least(floor(assumeNotNull(utilization) * 10), 9)))) AS by_tenth
    FROM link_usage
    WHERE fabric = @fabric AND time BETWEEN toDateTime(@from) AND toDateTime(@last) AND toInt64(time) IN (@starts) AND bytes IS NOT NULL
    GROUP BY fabric, time, kind, src_tier, dst_tier, src_guid
)
GROUP BY fabric, time, kind, src_tier, dst_tier
