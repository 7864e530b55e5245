-- oldest-binary: 1
CREATE DATABASE IF NOT EXISTS {db};

CREATE TABLE IF NOT EXISTS {db}.schema_migrations
(
    version UInt32 COMMENT 'The migration''s number',
    name String COMMENT 'The migration''s name',
    oldest_binary UInt32 COMMENT 'The lowest version that a binary must know to work with this schema',
    applied_at DateTime('UTC') DEFAULT now() COMMENT 'When it was applied, UTC'
)
ENGINE = ReplacingMergeTree
ORDER BY version
COMMENT 'The migrations that have been applied';

CREATE TABLE IF NOT EXISTS {db}.cluster_layout
(
    time DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'When it was written, UTC. The latest row counts',
    cluster String COMMENT 'The cluster''s name',
    replicated Bool COMMENT 'Whether its tables are replicated',
    shards Array(Array(String)) COMMENT 'Each shard''s replicas, as host:port',
    pinned Array(UInt32) COMMENT 'The shard, from 0, of each Kafka partition that was in use when a shard was last added'
)
ENGINE = MergeTree
ORDER BY time
COMMENT 'Where writers find the shards. It is empty on a single server';

-- GUIDs are stored as the views show them, so that a filter on one reaches the index.
-- Each primary key starts with a rounded time and then the port, so that it serves filters on either.
-- The column time is not in the primary key. If it were, ClickHouse would match a filter on time against
-- that column and not against toStartOfTenMinutes(time), and so read every ten minutes of the day.
-- The partition key is day, not time: given "time < 60", ClickHouse 26.7 would skip a part that starts at 59.5.
-- The index by_second lets a query for the last few seconds skip the older parts of its ten minutes.
-- Merging is most of the server's work, so tables that get a part with every batch merge many parts at a time.
CREATE TABLE IF NOT EXISTS {db}.raw_samples
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'The end of the interval, UTC' CODEC(Delta, ZSTD),
    day Date MATERIALIZED toDate(time) COMMENT 'The day of time, UTC' CODEC(ZSTD),
    duration_ms UInt32 COMMENT 'The length of the interval, in milliseconds' CODEC(T64, ZSTD),
    agent LowCardinality(String) COMMENT 'The agent''s IP address',
    sub_agent UInt32 COMMENT 'The sub-agent''s number' CODEC(ZSTD),
    polled Bool COMMENT 'Whether ibscope''s poller read the port',
    agent_host LowCardinality(String) COMMENT 'The name in the agent''s host record, or empty',
    ifindex UInt32 COMMENT 'The agent''s number for the port' CODEC(ZSTD),
    snapshot UInt32 COMMENT 'The id of the snapshot that mapped the row, or 0' CODEC(ZSTD),
    mapping Enum8('link' = 1, 'no_link' = 2, 'no_snapshot' = 3, 'unknown_agent' = 4, 'unknown_node' = 5, 'ambiguous_host' = 6, 'no_such_port' = 7) COMMENT 'How far the port could be mapped',
    guid LowCardinality(String) COMMENT 'The node''s GUID, or empty if unmapped',
    port UInt8 COMMENT 'The port''s number, or 0 if unmapped',
    name LowCardinality(String) COMMENT 'The node''s name',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    known UInt8 COMMENT 'Bits 0 to 4 are set if tx_bytes, rx_bytes, tx_packets, rx_packets and xmit_wait_ticks were measured',
    tx_bytes UInt64 COMMENT 'Bytes sent' CODEC(T64, ZSTD),
    rx_bytes UInt64 COMMENT 'Bytes received' CODEC(T64, ZSTD),
    tx_packets UInt64 COMMENT 'Packets sent' CODEC(T64, ZSTD),
    rx_packets UInt64 COMMENT 'Packets received' CODEC(T64, ZSTD),
    xmit_wait_ticks UInt64 COMMENT 'Ticks in which the port had data and could not send' CODEC(T64, ZSTD),
    capacity_bps UInt64 COMMENT 'The data rate in bits a second, or 0 if unknown' CODEC(ZSTD),
    INDEX by_second toDateTime(time, 'UTC') TYPE minmax GRANULARITY 256
)
ENGINE = MergeTree
PARTITION BY day
PRIMARY KEY (toStartOfTenMinutes(time), guid, port)
ORDER BY (toStartOfTenMinutes(time), guid, port, fabric, agent, ifindex, time)
SETTINGS non_replicated_deduplication_window = {deduplication_window}, ttl_only_drop_parts = 1,
    merge_selector_base = 20, vertical_merge_algorithm_min_rows_to_activate = 4000000
COMMENT 'What each port did between two samples. Query port_samples';

CREATE TABLE IF NOT EXISTS {db}.rollup_minutes
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the period, UTC' CODEC(Delta, ZSTD),
    src_guid LowCardinality(String) COMMENT 'The sending node''s GUID',
    src_port UInt8 COMMENT 'The sending port''s number',
    dst_guid LowCardinality(String) COMMENT 'The receiving node''s GUID',
    dst_port UInt8 COMMENT 'The receiving port''s number',
    kind LowCardinality(String) COMMENT 'The link''s kind: switch, host or other',
    source Enum8('poller_tx' = 1, 'poller_rx' = 2, 'agent_tx' = 3, 'agent_rx' = 4) COMMENT 'Who measured, and at which end',
    observer UInt32 COMMENT 'A hash of agent, sub-agent and ifIndex, which keeps two agents for one port apart' CODEC(ZSTD),
    src_name SimpleAggregateFunction(max, String) COMMENT 'The sending node''s name' CODEC(ZSTD),
    src_tier SimpleAggregateFunction(max, UInt8) COMMENT 'The sending node''s tier',
    dst_name SimpleAggregateFunction(max, String) COMMENT 'The receiving node''s name' CODEC(ZSTD),
    dst_tier SimpleAggregateFunction(max, UInt8) COMMENT 'The receiving node''s tier',
    bytes SimpleAggregateFunction(sum, UInt64) COMMENT 'Bytes carried' CODEC(T64, ZSTD),
    packets SimpleAggregateFunction(sum, UInt64) COMMENT 'Packets carried' CODEC(T64, ZSTD),
    xmit_wait_ticks SimpleAggregateFunction(sum, UInt64) COMMENT 'Ticks in which the sender had data and could not send' CODEC(T64, ZSTD),
    wait_ms SimpleAggregateFunction(sum, UInt64) COMMENT 'Milliseconds for which those were measured' CODEC(T64, ZSTD),
    byte_ms SimpleAggregateFunction(sum, UInt64) COMMENT 'Milliseconds for which bytes were measured' CODEC(T64, ZSTD),
    packet_ms SimpleAggregateFunction(sum, UInt64) COMMENT 'Milliseconds for which packets were measured' CODEC(T64, ZSTD),
    rated_ms SimpleAggregateFunction(sum, UInt64) COMMENT 'Measured milliseconds for which the capacity was known' CODEC(T64, ZSTD),
    capacity_bits SimpleAggregateFunction(sum, Float64) COMMENT 'Bits that the link could have carried in rated_ms' CODEC(ZSTD),
    peak_utilization SimpleAggregateFunction(max, Float64) COMMENT 'The highest share of capacity in any one interval' CODEC(ZSTD),
    busy_ms SimpleAggregateFunction(sum, UInt64) COMMENT 'Milliseconds in intervals above 80% of capacity' CODEC(T64, ZSTD),
    last_batch SimpleAggregateFunction(max, UInt64) COMMENT 'The number of the latest batch that added to the row' CODEC(Delta, ZSTD)
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
PRIMARY KEY (toStartOfHour(time), src_guid, src_port)
ORDER BY (toStartOfHour(time), src_guid, src_port, fabric, dst_guid, dst_port, kind, source, observer, time)
SETTINGS non_replicated_deduplication_window = {deduplication_window}, ttl_only_drop_parts = 1
COMMENT 'Link directions by the minute, from every source, so a plain sum counts twice. Query link_usage';

CREATE TABLE IF NOT EXISTS {db}.rollup_hours AS {db}.rollup_minutes
ENGINE = AggregatingMergeTree
PARTITION BY toYYYYMM(time)
PRIMARY KEY (toStartOfDay(time), src_guid, src_port)
ORDER BY (toStartOfDay(time), src_guid, src_port, fabric, dst_guid, dst_port, kind, source, observer, time)
SETTINGS non_replicated_deduplication_window = {deduplication_window}, ttl_only_drop_parts = 1
COMMENT 'Link directions by the hour, from every source, so a plain sum counts twice. Query link_usage_hourly';

CREATE TABLE IF NOT EXISTS {db}.raw_errors
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'The end of the interval, UTC' CODEC(Delta, ZSTD),
    day Date MATERIALIZED toDate(time) COMMENT 'The day of time, UTC' CODEC(ZSTD),
    duration_ms UInt32 COMMENT 'The length of the interval, in milliseconds' CODEC(T64, ZSTD),
    agent LowCardinality(String) COMMENT 'The agent''s IP address',
    sub_agent UInt32 COMMENT 'The sub-agent''s number',
    polled Bool COMMENT 'Whether ibscope''s poller read the port',
    ifindex UInt32 COMMENT 'The agent''s number for the port',
    guid LowCardinality(String) COMMENT 'The node''s GUID, or empty if unmapped',
    port UInt8 COMMENT 'The port''s number, or 0 if unmapped',
    name LowCardinality(String) COMMENT 'The node''s name',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    counter LowCardinality(String) COMMENT 'The counter''s name in the InfiniBand specification',
    increase UInt64 COMMENT 'Events in the interval',
    saturated Bool COMMENT 'Whether the counter is at its maximum'
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(day)
PRIMARY KEY (toStartOfDay(time), guid, port)
ORDER BY (toStartOfDay(time), guid, port, fabric, counter, time)
SETTINGS non_replicated_deduplication_window = {deduplication_window}, ttl_only_drop_parts = 1, merge_selector_base = 20
COMMENT 'Error counters that rose or are stuck. Query port_errors';

-- Each minute's confirmation replaces the one before, so the table grows only when something changes.
CREATE TABLE IF NOT EXISTS {db}.port_states
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    guid LowCardinality(String) COMMENT 'The node''s GUID',
    port UInt8 COMMENT 'The port''s number',
    polled Bool COMMENT 'Whether ibscope''s poller read the port',
    since DateTime64(3, 'UTC') COMMENT 'When the port was first seen like this, UTC',
    time DateTime64(3, 'UTC') COMMENT 'When that was last confirmed, UTC',
    period_ms UInt32 COMMENT 'Milliseconds between its samples, or 0 if unknown',
    name LowCardinality(String) COMMENT 'The node''s name',
    state UInt8 COMMENT '1 Down, 2 Init, 3 Armed, 4 Active, or 0 if unknown',
    physical_state UInt8 COMMENT 'PortInfo''s code, or 0 if unknown',
    link_down_default UInt8 COMMENT 'PortInfo''s code, or 0 if unknown',
    mtu UInt16 COMMENT 'The link''s MTU in bytes, or 0 if unknown',
    mtu_cap UInt16 COMMENT 'The port''s largest MTU in bytes, or 0 if unknown',
    width UInt16 COMMENT 'The active width: bit n stands for n lanes',
    widths_enabled UInt16 COMMENT 'The enabled widths, as such bits',
    widths_supported UInt16 COMMENT 'The supported widths, as such bits',
    speed UInt16 COMMENT 'The active speed: bits 0 to 8 are SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR and XDR',
    speeds_enabled UInt16 COMMENT 'The enabled speeds, as such bits',
    speeds_supported UInt16 COMMENT 'The supported speeds, as such bits',
    speed_bps UInt64 COMMENT 'The rate that the port gives, in bits a second, or 0 if unknown'
)
ENGINE = ReplacingMergeTree(time)
ORDER BY (fabric, guid, port, polled, since)
COMMENT 'Stretches of time in which a port was watched and stayed the same. Query port_status';

-- A snapshot is one row, so that it becomes visible all at once.
CREATE TABLE IF NOT EXISTS {db}.snapshots
(
    id UInt32 COMMENT 'The snapshot''s number: 1, 2, 3 and so on, over all fabrics',
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    valid_from DateTime64(3, 'UTC') COMMENT 'When it takes effect, UTC',
    loaded_at DateTime64(3, 'UTC') DEFAULT now64(3) COMMENT 'When it was stored, UTC',
    token String COMMENT 'A random value by which a loader knows its own row',
    `nodes.guid` Array(UInt64) COMMENT 'Each node''s GUID',
    `nodes.kind` Array(String) COMMENT 'switch, adapter or router',
    `nodes.description` Array(String) COMMENT 'Its node description, or its last good one',
    `nodes.ports` Array(UInt8) COMMENT 'How many ports it has',
    `nodes.name` Array(String) COMMENT 'Its name',
    `nodes.host` Array(String) COMMENT 'The host that owns it, or empty',
    `nodes.tier` Array(UInt8) COMMENT 'Its distance from the hosts, in links',
    `nodes.aggregation` Array(Bool) COMMENT 'Whether it is a SHARP aggregation node',
    `ends.guid` Array(UInt64) COMMENT 'Each link end''s node GUID. Elements 1 and 2 are one link, 3 and 4 the next',
    `ends.port` Array(UInt8) COMMENT 'Its port number',
    `ends.port_guid` Array(UInt64) COMMENT 'Its port GUID',
    `ends.label` Array(String) COMMENT 'Its front-panel label, or empty',
    `ends.lid` Array(UInt16) COMMENT 'Its base LID',
    `ends.lmc` Array(UInt8) COMMENT 'Its LMC: it owns 2^lmc LIDs',
    `links.kind` Array(String) COMMENT 'Each link''s kind: switch, host or other',
    `links.lanes` Array(UInt8) COMMENT 'Its width in lanes, or 0 if unknown',
    `links.speed` Array(String) COMMENT 'Its speed, such as HDR, or empty if unknown',
    `links.capacity_bps` Array(UInt64) COMMENT 'Its data rate in bits a second, or 0 if unknown',
    `links.former_bps` Array(UInt64) COMMENT 'The higher data rate that it once had, in bits a second, or 0',
    `links.missing_since_ms` Array(Int64) COMMENT 'When a sweep first lacked it, in Unix milliseconds, or 0',
    adaptive Bool COMMENT 'Whether the fabric routes adaptively',
    `tables.guid` Array(UInt64) COMMENT 'Each forwarding table''s switch',
    `tables.ports` Array(String) COMMENT 'A byte for each LID: the port that it is sent to, or 255 for none',
    `names.guid` Array(UInt64) COMMENT 'The node name map: a node GUID',
    `names.name` Array(String) COMMENT 'The name that it is given',
    `agents.agent` Array(String) COMMENT 'The agent map: an agent''s IP address',
    `agents.node` Array(String) COMMENT 'The GUID or name of its node',
    `agents.sub_agent` Array(Int64) COMMENT 'The sub-agent''s number, or -1 for all',
    `agents.ifindex_offset` Array(Int64) COMMENT 'What to subtract from an ifIndex to get the port',
    `agents.ifindex` Array(UInt32) COMMENT 'The one ifIndex that the row is about, if port is not 0',
    `agents.port` Array(UInt8) COMMENT 'That ifIndex''s port number, or 0',
    `changes.change` Array(String) COMMENT 'Each difference from the snapshot before: its kind',
    `changes.guid` Array(UInt64) COMMENT 'The node''s GUID, or 0',
    `changes.port` Array(UInt8) COMMENT 'The port''s number, or 0',
    `changes.name` Array(String) COMMENT 'The node''s name',
    `changes.peer_guid` Array(UInt64) COMMENT 'The GUID at a link''s other end, or 0',
    `changes.peer_port` Array(UInt8) COMMENT 'The port at a link''s other end, or 0',
    `changes.peer_name` Array(String) COMMENT 'The name at a link''s other end',
    `changes.before` Array(String) COMMENT 'The old value, as text',
    `changes.after` Array(String) COMMENT 'The new value, as text'
)
ENGINE = MergeTree
ORDER BY id
SETTINGS non_replicated_deduplication_window = {deduplication_window}, index_granularity = 1, default_compression_codec = 'ZSTD'
COMMENT 'Every topology that was loaded. Query links and topology_changes';

CREATE TABLE IF NOT EXISTS {db}.batch_plans
(
    topic LowCardinality(String) COMMENT 'The Kafka topic',
    partition UInt32 COMMENT 'The Kafka partition',
    number UInt64 COMMENT 'The batch''s number within the partition, from 1' CODEC(Delta, ZSTD),
    token UInt64 COMMENT 'The random deduplication token of its inserts',
    planned_at DateTime('UTC') DEFAULT now() COMMENT 'When it was planned, UTC' CODEC(Delta, ZSTD),
    from_offset Int64 COMMENT 'The offset of its first message' CODEC(Delta, ZSTD),
    to_offset Int64 COMMENT 'The offset after its last message' CODEC(Delta, ZSTD),
    last_checksum UInt32 COMMENT 'The CRC-32 of its last message, which shows a replaced topic',
    last_unix_ms Int64 COMMENT 'The Kafka timestamp of its last message, in Unix milliseconds' CODEC(Delta, ZSTD),
    fresh Bool COMMENT 'Whether it starts with no baselines',
    rolls_up Bool COMMENT 'Whether it adds to the rollups all the batches since the last that did',
    max_gap_ms Int64 COMMENT 'The worker''s longest interval, in milliseconds',
    max_agents UInt32 COMMENT 'The worker''s limit on agents',
    max_ports UInt32 COMMENT 'The worker''s limit on ports',
    last_snapshot UInt32 COMMENT 'The id of the newest snapshot that it may use',
    parts UInt32 COMMENT 'The most parts that it adds to any one table'
)
ENGINE = MergeTree
PARTITION BY toMonday(planned_at)
ORDER BY (topic, partition, number)
TTL planned_at + toIntervalDay(30)
SETTINGS non_replicated_deduplication_window = {deduplication_window}, ttl_only_drop_parts = 1, index_granularity = 1024,
    merge_selector_base = 20
COMMENT 'What each batch consists of, written before its rows so that any worker can send it again';

CREATE TABLE IF NOT EXISTS {db}.checkpoints
(
    topic LowCardinality(String) COMMENT 'The Kafka topic',
    partition UInt32 COMMENT 'The Kafka partition',
    number UInt64 COMMENT 'The number of the last batch that the state includes',
    to_offset Int64 COMMENT 'The offset after that batch''s last message',
    last_checksum UInt32 COMMENT 'The CRC-32 of that message',
    last_unix_ms Int64 COMMENT 'The Kafka timestamp of that message, in Unix milliseconds',
    state String COMMENT 'Every baseline, as a TrackerState Protobuf message' CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree(number)
ORDER BY (topic, partition)
SETTINGS index_granularity = 1, old_parts_lifetime = 30
COMMENT 'The baselines of each Kafka partition, from which a worker resumes';
