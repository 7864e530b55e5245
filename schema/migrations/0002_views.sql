-- oldest-binary: 1
CREATE OR REPLACE VIEW {db}.port_samples
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'The end of the interval, UTC',
    seconds Float64 COMMENT 'The length of the interval, in seconds',
    measured_by String COMMENT 'poller or agent',
    agent LowCardinality(String) COMMENT 'The agent''s IP address. The poller gives each node its GUID as one',
    sub_agent UInt32 COMMENT 'The sub-agent''s number',
    ifindex UInt32 COMMENT 'The agent''s number for the port',
    guid LowCardinality(String) COMMENT 'The node''s GUID, or empty if unmapped',
    port UInt8 COMMENT 'The port''s number, or 0 if unmapped',
    name LowCardinality(String) COMMENT 'The node''s name',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    tx_bytes Nullable(UInt64) COMMENT 'Bytes sent, or NULL if unknown',
    rx_bytes Nullable(UInt64) COMMENT 'Bytes received, or NULL if unknown',
    tx_packets Nullable(UInt64) COMMENT 'Packets sent, or NULL if unknown',
    rx_packets Nullable(UInt64) COMMENT 'Packets received, or NULL if unknown',
    xmit_wait_ticks Nullable(UInt64) COMMENT 'Ticks in which the port had data and could not send, or NULL if unknown',
    capacity_bps Nullable(UInt64) COMMENT 'The data rate in bits a second, or NULL if unknown',
    over_capacity Bool COMMENT 'Whether either direction ran above capacity, which means a wrong speed, mapping or agent clock',
    snapshot UInt32 COMMENT 'The id of the snapshot that mapped the row, or 0'
)
AS (
SELECT
    fabric, time, duration_ms / 1000 AS seconds, if(polled, 'poller', 'agent') AS measured_by, agent, sub_agent, ifindex,
    guid, port, name, peer_guid, peer_port, peer_name,
    if(bitTest(known, 0), r.tx_bytes, NULL) AS tx_bytes,
    if(bitTest(known, 1), r.rx_bytes, NULL) AS rx_bytes,
    if(bitTest(known, 2), r.tx_packets, NULL) AS tx_packets,
    if(bitTest(known, 3), r.rx_packets, NULL) AS rx_packets,
    if(bitTest(known, 4), r.xmit_wait_ticks, NULL) AS xmit_wait_ticks,
    nullIf(r.capacity_bps, 0) AS capacity_bps,
    toBool(r.capacity_bps > 0 AND greatest(r.tx_bytes, r.rx_bytes) * 8.0 > r.capacity_bps * seconds) AS over_capacity,
    snapshot
FROM {db}.raw_samples AS r
)
COMMENT 'A port between two samples, mapped or not. Both ends of a link have rows';

-- The innermost query adds up each source. The next takes the best-ranked source of those that cover,
-- to within a second, the most time. A source with bytes always covers more than one without.
-- Only a poller at the sending end sees waits, so they come from there whichever source is taken.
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
    over_capacity Bool COMMENT 'Whether an interval ran above capacity, which means a wrong speed, mapping or agent clock'
)
AS (
SELECT
    fabric, time, src_guid, src_port, src_name, src_tier, dst_guid, dst_port, dst_name, dst_tier, kind,
    toString(best.source) AS measured_by,
    if(best.byte_ms > 0, best.bytes, NULL) AS bytes,
    if(best.packet_ms >= best.byte_ms, best.packets, NULL) AS packets,
    waits AS xmit_wait_ticks,
    if(best.byte_ms > 0, best.byte_ms, best.packet_ms) / 1000 AS seconds,
    if(best.rated_ms / 1000 >= seconds, toUInt64(round(best.capacity_bits * 1000 / greatest(best.rated_ms, 1))), NULL) AS capacity_bps,
    bytes * 8 / (capacity_bps * seconds) AS utilization,
    if(utilization IS NULL, NULL, best.peak_utilization) AS peak_utilization,
    if(utilization IS NULL, NULL, best.busy_ms / 1000) AS busy_seconds,
    toBool(best.peak_utilization > 1) AS over_capacity
FROM
(
    SELECT
        fabric, time, src_guid, src_port, dst_guid, dst_port, kind,
        max(s.src_name) AS src_name, max(s.src_tier) AS src_tier,
        max(s.dst_name) AS dst_name, max(s.dst_tier) AS dst_tier,
        max(cover) AS most, max(s.waits) AS waits,
        arrayMin(arrayFilter((m, c) -> c + 1000 >= most, groupArray(measured), groupArray(cover))) AS best
    FROM
    (
        SELECT
            fabric, time, src_guid, src_port, dst_guid, dst_port, kind,
            max(r.src_name) AS src_name, max(r.src_tier) AS src_tier,
            max(r.dst_name) AS dst_name, max(r.dst_tier) AS dst_tier,
            if(sum(byte_ms) > 0, 2 * {period_ms} + least(sum(byte_ms), {period_ms}), least(sum(packet_ms), {period_ms})) AS cover,
            if(sum(wait_ms) > 0, sum(xmit_wait_ticks), NULL) AS waits,
            CAST(
                (source, observer, sum(bytes), sum(packets), sum(byte_ms), sum(packet_ms), sum(rated_ms), sum(capacity_bits), max(peak_utilization), sum(busy_ms)),
                'Tuple(source Enum8(\'poller_tx\' = 1, \'poller_rx\' = 2, \'agent_tx\' = 3, \'agent_rx\' = 4), observer UInt32, bytes UInt64, packets UInt64, byte_ms UInt64, packet_ms UInt64, rated_ms UInt64, capacity_bits Float64, peak_utilization Float64, busy_ms UInt64)'
            ) AS measured
        FROM {db}.rollup_{period}s AS r
        GROUP BY fabric, time, src_guid, src_port, dst_guid, dst_port, kind, source, observer
    ) AS s
    GROUP BY fabric, time, src_guid, src_port, dst_guid, dst_port, kind
)
)
COMMENT 'A link direction in {a_period}, counted once';

CREATE OR REPLACE VIEW {db}.segment_usage{period_suffix}
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the {period}, UTC',
    src_guid LowCardinality(String) COMMENT 'The sending node''s GUID',
    src_name String COMMENT 'The sending node''s name',
    src_tier UInt8 COMMENT 'The sending node''s tier: 0 for an adapter, 1 for a leaf switch',
    dst_guid LowCardinality(String) COMMENT 'The receiving node''s GUID',
    dst_name String COMMENT 'The receiving node''s name',
    dst_tier UInt8 COMMENT 'The receiving node''s tier: 0 for an adapter, 1 for a leaf switch',
    kind LowCardinality(String) COMMENT 'Always switch',
    measured_by String COMMENT 'The source of its links'' rows, or mixed',
    links UInt64 COMMENT 'How many links were measured. The other columns cover these alone',
    bytes Nullable(UInt64) COMMENT 'Bytes carried, or NULL if unknown for any link',
    packets Nullable(UInt64) COMMENT 'Packets carried, or NULL if unknown for any link',
    xmit_wait_ticks Nullable(UInt64) COMMENT 'Ticks in which a sender had data and could not send, or NULL if unknown for any link',
    seconds Float64 COMMENT 'Seconds that samples cover, averaged over the links',
    capacity_bps Nullable(UInt64) COMMENT 'The links'' data rates together, in bits a second, or NULL if unknown for any link',
    utilization Nullable(Float64) COMMENT 'Bits over capacity in the covered time, 0 to 1, or NULL if unknown for any link',
    max_link_utilization Nullable(Float64) COMMENT 'The utilization of the busiest link, 0 to 1',
    peak_utilization Nullable(Float64) COMMENT 'The highest peak_utilization of any link, 0 to 1',
    busy_seconds Nullable(Float64) COMMENT 'The most seconds that any one link spent above 80% utilization',
    over_capacity Bool COMMENT 'Whether any link ran above capacity'
)
AS (
SELECT
    fabric, time,
    src_guid, max(l.src_name) AS src_name, max(l.src_tier) AS src_tier,
    dst_guid, max(l.dst_name) AS dst_name, max(l.dst_tier) AS dst_tier,
    'switch' AS kind,
    if(min(l.measured_by) = max(l.measured_by), min(l.measured_by), 'mixed') AS measured_by,
    count() AS links,
    if(count(l.bytes) = links, sum(l.bytes), NULL) AS bytes,
    if(count(l.packets) = links, sum(l.packets), NULL) AS packets,
    if(count(l.xmit_wait_ticks) = links, sum(l.xmit_wait_ticks), NULL) AS xmit_wait_ticks,
    avg(l.seconds) AS seconds,
    if(count(l.capacity_bps) = links, sum(l.capacity_bps), NULL) AS capacity_bps,
    if(count(l.utilization) = links, bytes * 8 / sum(l.capacity_bps * l.seconds), NULL) AS utilization,
    max(l.utilization) AS max_link_utilization,
    max(l.peak_utilization) AS peak_utilization,
    max(l.busy_seconds) AS busy_seconds,
    max(l.over_capacity) AS over_capacity
FROM {db}.link_usage{period_suffix} AS l
WHERE l.kind = 'switch'
GROUP BY fabric, time, src_guid, dst_guid
)
COMMENT 'All the links from one switch to another, in {a_period}';

CREATE OR REPLACE VIEW {db}.uplink_usage
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC',
    guid LowCardinality(String) COMMENT 'The switch''s GUID',
    name String COMMENT 'The switch''s name',
    tier UInt8 COMMENT 'The switch''s tier: 1 for a leaf',
    direction String COMMENT 'up for what the switch sends to higher tiers, down for what it gets from them',
    src_guid LowCardinality(String) COMMENT 'The switch''s GUID if direction is up, else empty',
    src_name String COMMENT 'The switch''s name if direction is up, else empty',
    src_tier UInt8 COMMENT 'The tier that sends',
    dst_guid LowCardinality(String) COMMENT 'The switch''s GUID if direction is down, else empty',
    dst_name String COMMENT 'The switch''s name if direction is down, else empty',
    dst_tier UInt8 COMMENT 'The tier that receives',
    kind LowCardinality(String) COMMENT 'Always switch',
    measured_by String COMMENT 'The source of its links'' rows, or mixed',
    links UInt64 COMMENT 'How many links were measured. The other columns cover these alone',
    bytes Nullable(UInt64) COMMENT 'Bytes carried, or NULL if unknown for any link',
    packets Nullable(UInt64) COMMENT 'Packets carried, or NULL if unknown for any link',
    xmit_wait_ticks Nullable(UInt64) COMMENT 'Ticks in which a sender had data and could not send, or NULL if unknown for any link',
    seconds Float64 COMMENT 'Seconds that samples cover, averaged over the links',
    capacity_bps Nullable(UInt64) COMMENT 'The links'' data rates together, in bits a second, or NULL if unknown for any link',
    utilization Nullable(Float64) COMMENT 'Bits over capacity in the covered time, 0 to 1, or NULL if unknown for any link',
    max_link_utilization Nullable(Float64) COMMENT 'The utilization of the busiest link, 0 to 1',
    peak_utilization Nullable(Float64) COMMENT 'The highest peak_utilization of any link, 0 to 1',
    busy_seconds Nullable(Float64) COMMENT 'The most seconds that any one link spent above 80% utilization',
    over_capacity Bool COMMENT 'Whether any link ran above capacity'
)
AS (
SELECT
    fabric, time, guid, max(l.name) AS name, max(l.tier) AS tier, direction,
    if(direction = 'up', guid, '') AS src_guid, if(direction = 'up', name, '') AS src_name, max(l.src_tier) AS src_tier,
    if(direction = 'down', guid, '') AS dst_guid, if(direction = 'down', name, '') AS dst_name, max(l.dst_tier) AS dst_tier,
    'switch' AS kind,
    if(min(l.measured_by) = max(l.measured_by), min(l.measured_by), 'mixed') AS measured_by,
    count() AS links,
    if(count(l.bytes) = links, sum(l.bytes), NULL) AS bytes,
    if(count(l.packets) = links, sum(l.packets), NULL) AS packets,
    if(count(l.xmit_wait_ticks) = links, sum(l.xmit_wait_ticks), NULL) AS xmit_wait_ticks,
    avg(l.seconds) AS seconds,
    if(count(l.capacity_bps) = links, sum(l.capacity_bps), NULL) AS capacity_bps,
    if(count(l.utilization) = links, bytes * 8 / sum(l.capacity_bps * l.seconds), NULL) AS utilization,
    max(l.utilization) AS max_link_utilization,
    max(l.peak_utilization) AS peak_utilization,
    max(l.busy_seconds) AS busy_seconds,
    max(l.over_capacity) AS over_capacity
FROM
(
    SELECT src_guid AS guid, src_name AS name, src_tier AS tier, 'up' AS direction, * EXCEPT (src_guid, src_name, dst_guid, dst_name)
    FROM {db}.link_usage
    WHERE kind = 'switch' AND src_tier < dst_tier
    UNION ALL
    SELECT dst_guid AS guid, dst_name AS name, dst_tier AS tier, 'down' AS direction, * EXCEPT (src_guid, src_name, dst_guid, dst_name)
    FROM {db}.link_usage
    WHERE kind = 'switch' AND src_tier > dst_tier
) AS l
GROUP BY fabric, time, guid, direction
)
COMMENT 'A switch''s uplinks together in a minute, in one direction';

-- While the poller watches a port, an agent's rows for it are the same errors again.
CREATE OR REPLACE VIEW {db}.port_errors
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'The end of the interval, UTC',
    seconds Float64 COMMENT 'The length of the interval, in seconds',
    measured_by String COMMENT 'poller or agent',
    agent LowCardinality(String) COMMENT 'The agent''s IP address. The poller gives each node its GUID as one',
    sub_agent UInt32 COMMENT 'The sub-agent''s number',
    ifindex UInt32 COMMENT 'The agent''s number for the port',
    guid LowCardinality(String) COMMENT 'The node''s GUID, or empty if unmapped',
    port UInt8 COMMENT 'The port''s number, or 0 if unmapped',
    name LowCardinality(String) COMMENT 'The node''s name',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    counter LowCardinality(String) COMMENT 'The counter''s name in the InfiniBand specification',
    increase UInt64 COMMENT 'Events in the interval. A lower bound if saturated',
    saturated Bool COMMENT 'Whether the counter is at its maximum, where it hides new errors'
)
AS (
SELECT
    fabric, time, duration_ms / 1000 AS seconds, if(polled, 'poller', 'agent') AS measured_by, agent, sub_agent, ifindex,
    guid, port, name, peer_guid, peer_port, peer_name, counter, increase, saturated
FROM {db}.raw_errors AS e
GLOBAL ASOF LEFT JOIN
(
    SELECT
        fabric AS watched_fabric, guid AS watched_guid, port AS watched_port, since AS watched_from,
        max(time) AS watched_until
    FROM {db}.port_states
    WHERE polled AND (fabric, guid) GLOBAL IN (SELECT fabric, guid FROM {db}.port_states WHERE NOT polled)
    GROUP BY fabric, guid, port, since
) AS w ON e.fabric = watched_fabric AND e.guid = watched_guid AND e.port = watched_port AND e.time > watched_from
WHERE polled OR time - toIntervalMillisecond(duration_ms) >= watched_until
)
COMMENT 'An error counter that rose, or that is stuck, which is repeated every five minutes';

CREATE OR REPLACE VIEW {db}.links
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    src_guid String COMMENT 'The node GUID at one end',
    src_port UInt8 COMMENT 'Its port''s number',
    src_label String COMMENT 'Its port''s front-panel label, or empty',
    src_name String COMMENT 'Its name',
    src_host String COMMENT 'The host that owns it, or empty',
    src_tier UInt8 COMMENT 'Its tier: 0 for an adapter, 1 for a leaf switch',
    dst_guid String COMMENT 'The node GUID at the other end',
    dst_port UInt8 COMMENT 'Its port''s number',
    dst_label String COMMENT 'Its port''s front-panel label, or empty',
    dst_name String COMMENT 'Its name',
    dst_host String COMMENT 'The host that owns it, or empty',
    dst_tier UInt8 COMMENT 'Its tier: 0 for an adapter, 1 for a leaf switch',
    kind String COMMENT 'The link''s kind: switch, host or other',
    lanes Nullable(UInt8) COMMENT 'The width in lanes, or NULL if unknown',
    speed Nullable(String) COMMENT 'The speed, such as HDR, or NULL if unknown',
    capacity_bps Nullable(UInt64) COMMENT 'The data rate of each direction in bits a second, or NULL if unknown',
    former_bps Nullable(UInt64) COMMENT 'The higher data rate that it once had, in bits a second, until the drop is accepted',
    missing_since Nullable(DateTime64(3, 'UTC')) COMMENT 'When a sweep first lacked it, UTC, until that is accepted',
    src_kind String COMMENT 'The kind of node at one end: switch, adapter, aggregation or router',
    dst_kind String COMMENT 'The kind of node at the other end',
    snapshot UInt32 COMMENT 'The snapshot''s id',
    valid_from DateTime64(3, 'UTC') COMMENT 'When the snapshot took effect, UTC'
)
AS (
WITH
    current AS
    (
        SELECT * FROM {db}.snapshots
        WHERE id GLOBAL IN (SELECT argMax(id, (valid_from, id)) FROM {db}.snapshots GROUP BY fabric)
    ),
    node AS
    (
        SELECT id, guid, name, host, tier, if(aggregation, 'aggregation', node_kind) AS kind FROM current
        ARRAY JOIN
            `nodes.guid` AS guid, `nodes.name` AS name, `nodes.host` AS host, `nodes.tier` AS tier,
            `nodes.kind` AS node_kind, `nodes.aggregation` AS aggregation
    ),
    link AS
    (
        SELECT id, fabric, valid_from, ends[1] AS src, ends[2] AS dst, kind, lanes, speed, capacity_bps, former_bps, missing_ms FROM current
        ARRAY JOIN
            arraySplit((e, i) -> i % 2, arrayZip(`ends.guid`, `ends.port`, `ends.label`), arrayEnumerate(`ends.guid`)) AS ends,
            `links.kind` AS kind, `links.lanes` AS lanes, `links.speed` AS speed, `links.capacity_bps` AS capacity_bps,
            `links.former_bps` AS former_bps, `links.missing_since_ms` AS missing_ms
    )
SELECT
    l.fabric AS fabric,
    concat('0x', leftPad(lower(hex(s.guid)), 16, '0')) AS src_guid, l.src.2 AS src_port, l.src.3 AS src_label,
    s.name AS src_name, s.host AS src_host, s.tier AS src_tier,
    concat('0x', leftPad(lower(hex(d.guid)), 16, '0')) AS dst_guid, l.dst.2 AS dst_port, l.dst.3 AS dst_label,
    d.name AS dst_name, d.host AS dst_host, d.tier AS dst_tier,
    l.kind AS kind, nullIf(l.lanes, 0) AS lanes, nullIf(l.speed, '') AS speed, nullIf(l.capacity_bps, 0) AS capacity_bps,
    nullIf(l.former_bps, 0) AS former_bps, if(l.missing_ms = 0, NULL, fromUnixTimestamp64Milli(l.missing_ms, 'UTC')) AS missing_since,
    s.kind AS src_kind, d.kind AS dst_kind, l.id AS snapshot, l.valid_from AS valid_from
FROM link AS l
JOIN node AS s ON s.id = l.id AND s.guid = l.src.1
JOIN node AS d ON d.id = l.id AND d.guid = l.dst.1
)
COMMENT 'A cable in its fabric''s latest snapshot. Each has one row';

CREATE OR REPLACE VIEW {db}.topology_changes
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the snapshot took effect, UTC',
    snapshot UInt32 COMMENT 'The snapshot''s id',
    change String COMMENT 'What changed, such as link_removed or node_replaced',
    guid String COMMENT 'The node''s GUID, or empty',
    port UInt8 COMMENT 'The port''s number, or 0',
    name String COMMENT 'The node''s name',
    peer_guid String COMMENT 'The GUID at a link''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at a link''s other end, or 0',
    peer_name String COMMENT 'The name at a link''s other end',
    before String COMMENT 'The old value, as text',
    after String COMMENT 'The new value, as text'
)
AS (
SELECT
    fabric, valid_from AS time, id AS snapshot, c.change AS change,
    if(c.guid = 0, '', concat('0x', leftPad(lower(hex(c.guid)), 16, '0'))) AS guid, c.port AS port, c.name AS name,
    if(c.peer_guid = 0, '', concat('0x', leftPad(lower(hex(c.peer_guid)), 16, '0'))) AS peer_guid, c.peer_port AS peer_port, c.peer_name AS peer_name,
    c.before AS before, c.after AS after
FROM {db}.snapshots
ARRAY JOIN changes AS c
)
COMMENT 'A difference between a snapshot and the one before it';

-- An idle port with no cable is normal, and is left out.
-- last_period comes from the index alone, and spares max(time) a scan of the whole table.
CREATE OR REPLACE VIEW {db}.unmapped_ports
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    agent LowCardinality(String) COMMENT 'The agent''s IP address',
    sub_agent UInt32 COMMENT 'The sub-agent''s number',
    ifindex UInt32 COMMENT 'The agent''s number for the port',
    agent_host String COMMENT 'The name in the agent''s host record, or empty',
    last_seen DateTime64(3, 'UTC') COMMENT 'The end of its latest row, UTC',
    bytes Nullable(UInt64) COMMENT 'Bytes sent and received while unmapped in those 20 minutes, or NULL if unknown',
    reason String COMMENT 'no_snapshot, unknown_agent, unknown_node, ambiguous_host, no_such_port or no_link',
    remedy String COMMENT 'What to do'
)
AS (
WITH
    (SELECT max(toStartOfTenMinutes(time)) FROM {db}.raw_samples) AS last_period,
    (SELECT least(max(time), now64(3)) - INTERVAL 20 MINUTE FROM {db}.raw_samples WHERE time >= last_period) AS since,
    mapping != 'link' AND (mapping != 'no_link' OR tx_bytes + rx_bytes > 0) AS needs_mapping
SELECT
    fabric, agent, sub_agent, ifindex,
    argMax(r.agent_host, time) AS agent_host,
    max(time) AS last_seen,
    sum(if(needs_mapping AND bitAnd(known, 3) > 0, tx_bytes + rx_bytes, NULL)) AS bytes,
    toString(argMax(mapping, time)) AS reason,
    CASE reason
        WHEN 'no_snapshot' THEN 'Load a dump for this fabric with "ibscope topology load", or correct the receiver''s fabric name'
        WHEN 'unknown_agent' THEN 'Add the agent to the agent map, and load it with "ibscope topology load --agents"'
        WHEN 'unknown_node' THEN if(any(polled), 'The dump lacks the node that the poller reads. Load a newer dump, and not in the -p form', 'The agent map names no single node of the dump. Correct its row, or load a newer dump')
        WHEN 'ambiguous_host' THEN 'The agent''s host has several adapters. Give each ifindex its node and port in the agent map'
        WHEN 'no_such_port' THEN 'If this is an InfiniBand port, set ifindex_offset, or ifindex and port, in the agent map'
        ELSE 'The port carries traffic but has no cable in the dump. Load a newer dump, or correct ifindex_offset'
    END AS remedy
FROM {db}.raw_samples AS r
WHERE time >= since AND (fabric, agent) GLOBAL IN (SELECT fabric, agent FROM {db}.raw_samples WHERE time >= since AND needs_mapping)
GROUP BY fabric, agent, sub_agent, ifindex
HAVING reason != 'link' AND countIf(needs_mapping) > 0
)
COMMENT 'A port of the last 20 minutes of data whose latest row could not be put on a link';
