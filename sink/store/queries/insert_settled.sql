INSERT INTO {table}
(
    fabric, time, src_guid, src_port, dst_guid, dst_port, kind, src_name, src_tier, dst_name, dst_tier, source, bytes, packets,
    measured_ms, capacity_bps, peak_utilization, busy_ms, over_capacity, xmit_wait_ticks, wait_ms, waited_ns, settlement
)
SELECT *, @settlement + toUInt64(time) FROM ({rows})
