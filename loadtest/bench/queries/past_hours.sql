-- Settled hours before @until, for some days that are counted back from it. Each is one real minute sixty times, with a random
-- part of its traffic. The rows come in the order of the table and in large parts, as merges would leave them.
INSERT INTO link_hours
WITH
    toStartOfDay(toDateTime(@until)) - past.number * 86400 + hour * 3600 AS start,
    0.2 + 0.8 * (cityHash64(start, m.src_guid, m.src_port) % 1000003) / 1000003 AS part
SELECT m.* REPLACE (
    start AS time, @settlement AS settlement,
    toUInt64(m.bytes * 60 * part) AS bytes, toUInt64(m.packets * 60 * part) AS packets, m.peak_utilization * part AS peak_utilization,
    m.measured_ms * 60 AS measured_ms, m.busy_ms * 60 AS busy_ms,
    m.xmit_wait_ticks * 60 AS xmit_wait_ticks, m.wait_ms * 60 AS wait_ms, m.waited_ns * 60 AS waited_ns
)
FROM numbers(@first, @count) AS past
CROSS JOIN (SELECT * FROM link_minutes WHERE time = @minute ORDER BY src_guid, src_port) AS m
ARRAY JOIN range(24) AS hour
WHERE start < @until
SETTINGS min_insert_block_size_rows = 4000000, min_insert_block_size_bytes = 0, max_threads = 1
