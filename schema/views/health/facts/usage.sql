-- revision: 1
-- What each port sent and waited in the last ten minutes that are over, if samples cover at least two of them.
-- Reading link_usage is slow, so only nodes that came near a threshold in some minute are read. The mean
-- of the ten minutes cannot pass a threshold that each of them is well below.
SELECT
    toString(fabric) AS fabric, toString(src_guid) AS guid, src_port AS port,
    sum(bytes) * 8 / sum(capacity_bps * seconds) AS load,
    sum(xmit_wait_ticks) / sumIf(seconds, xmit_wait_ticks IS NOT NULL) AS waits_per_second,
    min(time) AS usage_since
FROM {db}.link_usage
WHERE time >= toStartOfMinute(now()) - 600 AND time < toStartOfMinute(now()) AND src_guid GLOBAL IN
(
    SELECT src_guid FROM {db}.rollup_minutes
    WHERE time >= toStartOfMinute(now()) - 600 AND (peak_utilization >= 0.9 * threshold['uneven_utilization']
        OR wait_ms > 0 AND xmit_wait_ticks * threshold['xmit_wait_tick_ns'] / 1e6 >= 0.5 * threshold['congested_share'] * wait_ms)
)
GROUP BY fabric, guid, port
HAVING sum(seconds) >= 120
