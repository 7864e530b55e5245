-- revision: 2
-- The innermost query adds up each source. The next takes the best-ranked source of those that cover,
-- to within a second, the most time. A source with bytes always covers more than one without.
-- Time in which a source saw that the link was out counts as covered. If that is all it saw, there is no row.
-- Only a poller at the sending end sees waits, so they come from there whichever source is taken.
-- Likewise an agent's bytes are set against the rate that a poller read, which is newer than the snapshot's.
-- The first release stored ticks and not their length. It follows from the capacity where only one kind of link has that:
-- 200 Gb/s and more is HDR or faster, and 8, 16, 32, 40 and 54.5 Gb/s are four slower lanes. 100 Gb/s can be 4xEDR or 2xHDR.
CREATE OR REPLACE VIEW {db}.link_usage{period_suffix}
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the {period}, UTC',
    src_guid LowCardinality(String) COMMENT 'The sending node''s GUID',
    src_port UInt8 COMMENT 'The sending port''s number',
    src_name String COMMENT 'The sending node''s name',
    src_tier UInt8 COMMENT 'The sending node''s tier: 0 for an adapter, 1 for a leaf switch',
    dst_guid LowCardinality(String) COMMENT 'The receiving node''s GUID',
    dst_port UInt8 COMMENT 'The receiving port''s number',
    dst_name String COMMENT 'The receiving node''s name',
    dst_tier UInt8 COMMENT 'The receiving node''s tier: 0 for an adapter, 1 for a leaf switch',
    kind LowCardinality(String) COMMENT 'The link''s kind: switch, host or other',
    measured_by String COMMENT 'The source of the row: poller_tx or agent_tx at the sending end, poller_rx or agent_rx at the receiving end',
    bytes Nullable(UInt64) COMMENT 'Bytes carried, or NULL if unknown',
    packets Nullable(UInt64) COMMENT 'Packets carried, or NULL if unknown',
    xmit_wait_ticks Nullable(UInt64) COMMENT 'Ticks in which the sender had data and could not send, or NULL if no poller read them',
    seconds Float64 COMMENT 'Seconds that samples cover',
    capacity_bps Nullable(UInt64) COMMENT 'The data rate in bits a second, or NULL if unknown',
    utilization Nullable(Float64) COMMENT 'Bits over capacity in the covered time, 0 to 1, or NULL if unknown',
    peak_utilization Nullable(Float64) COMMENT 'The highest utilization between any two samples, 0 to 1',
    busy_seconds Nullable(Float64) COMMENT 'Seconds in intervals above 80% utilization',
    over_capacity Bool COMMENT 'Whether an interval ran above capacity, which means a wrong speed, mapping or agent clock',
    wait_share Nullable(Float64) COMMENT 'The share of time in which the sender had data and could not send, 0 to 1, or NULL if unknown',
    wait_seconds Float64 COMMENT 'Seconds in which waits were read. Weight wait_share by these to average it'
)
AS (
WITH
    (SELECT argMax(tuple(value), time).1 FROM {db}.threshold_log WHERE name = 'xmit_wait_tick_ns') AS site_tick_ns,
    if(best.rated_ms > 0 AND best.rated_ms / 1000 >= seconds, toUInt64(round(best.capacity_bits * 1000 / greatest(best.rated_ms, 1))), NULL) AS own_bps,
    multiIf(capacity_bps >= 200e9, 64, intDiv(capacity_bps, 1000000000) IN (8, 16, 32, 40, 54), 1024, NULL) / capacity_bps * 1e9 AS usual_tick_ns,
    coalesce(ticks_per_ms * site_tick_ns, waited_ns_per_ms, ticks_per_ms * usual_tick_ns) / 1e6 AS waited
SELECT
    fabric, time, src_guid, src_port, src_name, src_tier, dst_guid, dst_port, dst_name, dst_tier, kind,
    toString(best.source) AS measured_by,
    if(best.byte_ms > 0, best.bytes, NULL) AS bytes,
    if(best.packet_ms > 0 AND best.packet_ms >= best.byte_ms, best.packets, NULL) AS packets,
    waits AS xmit_wait_ticks,
    if(best.byte_ms > 0, best.byte_ms, best.packet_ms) / 1000 AS seconds,
    if(best.source IN ('agent_tx', 'agent_rx') AND own_bps IS NOT NULL, coalesce(polled_bps, own_bps), own_bps) AS capacity_bps,
    bytes * 8 / (capacity_bps * seconds) AS utilization,
    if(utilization IS NULL, NULL, best.peak_utilization * (own_bps / capacity_bps)) AS peak_utilization,
    if(utilization IS NULL OR own_bps != capacity_bps, NULL, best.busy_ms / 1000) AS busy_seconds,
    toBool(coalesce(peak_utilization, best.peak_utilization) > 1) AS over_capacity,
    if(waited > 1, 1, waited) AS wait_share,
    waits_read_ms / 1000 AS wait_seconds
FROM
(
    SELECT
        fabric, time, src_guid, src_port, dst_guid, dst_port, kind,
        max(s.src_name) AS src_name, max(s.src_tier) AS src_tier,
        max(s.dst_name) AS dst_name, max(s.dst_tier) AS dst_tier,
        max(cover) AS most, max(s.waits) AS waits, max(s.ticks_per_ms) AS ticks_per_ms, max(s.waited_ns_per_ms) AS waited_ns_per_ms,
        argMax(s.polled_bps, cover) AS polled_bps, max(s.waits_read_ms) AS waits_read_ms,
        arrayMin(arrayFilter((m, c) -> c + 1000 >= most, groupArray(measured), groupArray(cover))) AS best
    FROM
    (
        SELECT
            fabric, time, src_guid, src_port, dst_guid, dst_port, kind,
            max(r.src_name) AS src_name, max(r.src_tier) AS src_tier,
            max(r.dst_name) AS dst_name, max(r.dst_tier) AS dst_tier,
            if(sum(byte_ms + absent_ms) > 0, 2 * {period_ms} + least(sum(byte_ms + absent_ms), {period_ms}), least(sum(packet_ms), {period_ms})) AS cover,
            if(sum(wait_ms) > 0, sum(xmit_wait_ticks), NULL) AS waits, sum(wait_ms) AS waits_read_ms,
            waits / sum(wait_ms) AS ticks_per_ms, sum(waited_ns) / nullIf(sum(timed_wait_ms), 0) AS waited_ns_per_ms,
            if(source IN ('poller_tx', 'poller_rx') AND sum(rated_ms) > 0, toUInt64(round(sum(capacity_bits) * 1000 / greatest(sum(rated_ms), 1))), NULL) AS polled_bps,
            CAST(
                (source, observer, sum(bytes), sum(packets), sum(byte_ms), sum(packet_ms), sum(rated_ms), sum(capacity_bits), max(peak_utilization), sum(busy_ms), sum(absent_ms)),
                'Tuple(source Enum8(\'poller_tx\' = 1, \'poller_rx\' = 2, \'agent_tx\' = 3, \'agent_rx\' = 4), observer UInt32, bytes UInt64, packets UInt64, byte_ms UInt64, packet_ms UInt64, rated_ms UInt64, capacity_bits Float64, peak_utilization Float64, busy_ms UInt64, absent_ms UInt64)'
            ) AS measured
        FROM {db}.rollup_{period}s AS r
        GROUP BY fabric, time, src_guid, src_port, dst_guid, dst_port, kind, source, observer
    ) AS s
    GROUP BY fabric, time, src_guid, src_port, dst_guid, dst_port, kind
)
WHERE best.byte_ms > 0 OR best.absent_ms = 0
)
COMMENT 'A link direction in {a_period}, counted once'
