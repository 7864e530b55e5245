-- revision: 1
-- Rows like those of link_hours, from .minutes, which has rows like those of link_minutes.
-- A figure that is unknown for some of the measured time is unknown for the hour, since a sum would take that part for zero.
-- Minutes with only packets add no time to an hour with bytes, where they would lower its utilization.
-- Sums are of whole numbers, so that the order of the rows cannot change them.
WITH
    sum(m.measured_ms) AS all_ms, sumIf(m.measured_ms, m.bytes IS NOT NULL) AS byte_ms,
    [sumIf(m.measured_ms, m.source = 1), sumIf(m.measured_ms, m.source = 2), sumIf(m.measured_ms, m.source = 3), sumIf(m.measured_ms, m.source = 4)] AS ms_by_source
SELECT
    fabric, toStartOfHour(m.time) AS time, src_guid, src_port, dst_guid, dst_port, kind,
    max(m.src_name) AS src_name, max(m.src_tier) AS src_tier, max(m.dst_name) AS dst_name, max(m.dst_tier) AS dst_tier,
    CAST(indexOf(ms_by_source, arrayMax(ms_by_source)), 'Enum8(\'poller_tx\' = 1, \'poller_rx\' = 2, \'agent_tx\' = 3, \'agent_rx\' = 4)') AS source,
    sum(m.bytes) AS bytes,
    if(countIf(m.bytes IS NOT NULL AND m.packets IS NULL) = 0, sum(m.packets), NULL) AS packets,
    if(byte_ms > 0, byte_ms, all_ms) AS measured_ms,
    if(
        countIf(m.measured_ms > 0 AND m.capacity_bps IS NULL) = 0,
        toUInt64(intDiv(sum(toUInt128(m.capacity_bps) * m.measured_ms) + intDiv(all_ms, 2), greatest(all_ms, 1))), NULL
    ) AS capacity_bps,
    if(capacity_bps IS NULL, NULL, max(m.peak_utilization)) AS peak_utilization,
    if(capacity_bps IS NOT NULL AND count(m.busy_ms) = count(m.bytes), sum(m.busy_ms), NULL) AS busy_ms,
    max(m.over_capacity) AS over_capacity,
    sum(m.xmit_wait_ticks) AS xmit_wait_ticks,
    sum(m.wait_ms) AS wait_ms,
    toUInt64(round(sum(m.waited_ns) * (wait_ms / greatest(sumIf(m.wait_ms, m.waited_ns IS NOT NULL), 1)))) AS waited_ns
FROM
(
    {{indent 4 .minutes}}
) AS m
GROUP BY fabric, time, src_guid, src_port, dst_guid, dst_port, kind
