-- revision: 2
-- Rows like those of link_minutes, from the rows of the rollup .table that .where picks. A period lasts .period_ms.
-- The innermost query adds up each source. The next takes the best-ranked source of those that cover,
-- to within a second, the most time. A source with bytes always covers more than one without.
-- Time in which a source saw that the link was out counts as covered. If that is all it saw, there is no row.
-- Only a poller at the sending end sees waits, so they come from there whichever source is taken.
-- Likewise an agent's bytes are set against the rate that a poller read, which is newer than the snapshot's.
-- The first release stored ticks and not their length. It follows from the capacity where only one kind of link has that:
-- 200 Gb/s and more is HDR or faster, and 8, 16, 32, 40 and 54.5 Gb/s are four slower lanes. 100 Gb/s can be 4xEDR or 2xHDR.
-- No divisor may be zero, even in a row whose result is NULL: toUInt64 would fail on the NaN behind it.
WITH
    if(source IN ('agent_tx', 'agent_rx') AND own_bps > 0, coalesce(polled_bps, own_bps), own_bps) AS bps,
    multiIf(bps >= 200e9, 64e9, intDiv(bps, 1000000000) IN (8, 16, 32, 40, 54), 1024e9, NULL) / greatest(bps, 1) AS usual_tick_ns,
    coalesce(timed_ns, xmit_wait_ticks * usual_tick_ns) AS exact_waited_ns
SELECT
    fabric, time, src_guid, src_port, dst_guid, dst_port, kind, src_name, src_tier, dst_name, dst_tier,
    CAST(bitShiftRight(best_rank, 32), 'Enum8(\'poller_tx\' = 1, \'poller_rx\' = 2, \'agent_tx\' = 3, \'agent_rx\' = 4)') AS source,
    if(best_byte_ms > 0, best_bytes, NULL) AS bytes,
    if(best_packet_ms > 0 AND best_packet_ms >= best_byte_ms, best_packets, NULL) AS packets,
    if(best_byte_ms > 0, best_byte_ms, best_packet_ms) AS measured_ms,
    nullIf(bps, 0) AS capacity_bps,
    if(best_byte_ms > 0 AND bps > 0, best_peak * (own_bps / greatest(bps, 1)), NULL) AS peak_utilization,
    if(best_byte_ms > 0 AND bps > 0 AND own_bps = bps, best_busy_ms, NULL) AS busy_ms,
    toBool(coalesce(peak_utilization, best_peak) > 1) AS over_capacity,
    if(wait_ms > 0, ticks, NULL) AS xmit_wait_ticks,
    wait_ms,
    -- The limit is for the first release's wrong readings, and keeps an hour's sum from overflowing.
    toUInt64(round(if(exact_waited_ns > 1e17, 1e17, exact_waited_ns))) AS waited_ns
FROM
(
    -- An array for each column costs less than one of tuples, and a query builds only those that it uses.
    WITH indexOf(groupArray(rank), best_rank) AS best
    SELECT
        fabric, time, src_guid, src_port, dst_guid, dst_port, kind,
        max(s.src_name) AS src_name, max(s.src_tier) AS src_tier, max(s.dst_name) AS dst_name, max(s.dst_tier) AS dst_tier,
        max(cover) AS most,
        arrayMin(arrayFilter((r, c) -> c + 1000 >= most, groupArray(rank), groupArray(cover))) AS best_rank,
        groupArray(s.bytes)[best] AS best_bytes, groupArray(s.byte_ms)[best] AS best_byte_ms,
        groupArray(s.packets)[best] AS best_packets, groupArray(s.packet_ms)[best] AS best_packet_ms,
        groupArray(s.peak)[best] AS best_peak, groupArray(s.busy_ms)[best] AS best_busy_ms,
        groupArray(s.own_bps)[best] AS own_bps, groupArray(s.is_absent)[best] AS is_absent,
        argMax(s.polled_bps, bitShiftLeft(cover, 35) - rank) AS polled_bps,
        max(s.ticks) AS ticks, max(s.wait_ms) AS wait_ms, max(s.timed_ns) AS timed_ns
    FROM
    (
        WITH
            sum(r.absent_ms) AS out_ms, sum(r.rated_ms) AS known_rate_ms,
            toUInt64(round(sum(r.capacity_bits) * 1000 / greatest(known_rate_ms, 1))) AS mean_bps
        SELECT
            fabric, time, src_guid, src_port, dst_guid, dst_port, kind,
            max(r.src_name) AS src_name, max(r.src_tier) AS src_tier, max(r.dst_name) AS dst_name, max(r.dst_tier) AS dst_tier,
            bitShiftLeft(toUInt64(source), 32) + observer AS rank,
            sum(r.bytes) AS bytes, sum(r.byte_ms) AS byte_ms, sum(r.packets) AS packets, sum(r.packet_ms) AS packet_ms,
            max(r.peak_utilization) AS peak, sum(r.busy_ms) AS busy_ms,
            if(byte_ms + out_ms > 0, 2 * {{.period_ms}} + least(byte_ms + out_ms, {{.period_ms}}), least(packet_ms, {{.period_ms}})) AS cover,
            byte_ms = 0 AND out_ms > 0 AS is_absent,
            if(known_rate_ms >= if(byte_ms > 0, byte_ms, packet_ms), mean_bps, 0) AS own_bps,
            if(source IN ('poller_tx', 'poller_rx') AND known_rate_ms > 0, mean_bps, NULL) AS polled_bps,
            sum(r.xmit_wait_ticks) AS ticks, sum(r.wait_ms) AS wait_ms,
            if(sum(r.timed_wait_ms) > 0, sum(r.waited_ns) * (wait_ms / greatest(sum(r.timed_wait_ms), 1)), NULL) AS timed_ns
        FROM {db}.{{.table}} AS r
        WHERE {{.where}}
        GROUP BY fabric, time, src_guid, src_port, dst_guid, dst_port, kind, source, observer
    ) AS s
    GROUP BY fabric, time, src_guid, src_port, dst_guid, dst_port, kind
)
WHERE NOT is_absent
