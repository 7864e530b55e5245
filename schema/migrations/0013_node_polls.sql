-- oldest-binary: 1
-- Samples that come from now on are stored here. Those in raw_samples stay there until they expire.
--
-- A row has all the ports of a node that were read in one millisecond, so ClickHouse sorts and merges a node
-- in place of each port. The ports share the row's time, because a filter on a time from an array could not use the index.
-- The keys, day and by_second are as in raw_samples, and for the same reasons.
-- The default codec is a light one while rows are merged often. The TTL, from tables.go, changes it later.
-- A granule is measured in bytes, since a row may have one port or hundreds.
--
-- Packets are stored as their mean size and a rest: packets = bytes / size - rest, rounded down, or the rest alone if the size is 0.
-- That is exact, and takes less room while a link's packets keep their size.
CREATE TABLE IF NOT EXISTS {db}.node_polls
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'The end of the intervals, UTC' CODEC(Delta, Default),
    day Date MATERIALIZED toDate(time) COMMENT 'The day of time, UTC',
    guid LowCardinality(String) COMMENT 'The node''s GUID, or empty if unmapped',
    polled Bool COMMENT 'Whether ibscope''s poller read the ports',
    snapshot UInt32 COMMENT 'The id of the snapshot that mapped the row, or 0',
    `ports.series` Array(UInt64) COMMENT 'Each port''s row in port_series',
    `ports.port` Array(UInt8) COMMENT 'Its number, or 0 if unmapped',
    `ports.duration_ms` Array(UInt32) COMMENT 'The length of its interval, in milliseconds' CODEC(T64, Default),
    `ports.known` Array(UInt8) COMMENT 'Bits 0 to 4 are set if bytes sent and received, packets sent and received, and waits were measured',
    `ports.tx_bytes` Array(UInt64) COMMENT 'Bytes sent' CODEC(T64, Default),
    `ports.rx_bytes` Array(UInt64) COMMENT 'Bytes received' CODEC(T64, Default),
    `ports.tx_packet_size` Array(UInt16) COMMENT 'The mean size of the packets sent, rounded down, or 0' CODEC(T64, Default),
    `ports.rx_packet_size` Array(UInt16) COMMENT 'The mean size of the packets received, rounded down, or 0' CODEC(T64, Default),
    `ports.tx_packet_rest` Array(UInt64) COMMENT 'How many fewer packets were sent than that size gives, or their number if it is 0' CODEC(T64, Default),
    `ports.rx_packet_rest` Array(UInt64) COMMENT 'How many fewer packets were received than that size gives, or their number if it is 0' CODEC(T64, Default),
    `ports.xmit_wait_ticks` Array(UInt64) COMMENT 'Ticks in which the port had data and could not send' CODEC(T64, Default),
    INDEX by_second toDateTime(time, 'UTC') TYPE minmax GRANULARITY 256
)
ENGINE = MergeTree
PARTITION BY day
PRIMARY KEY (toStartOfTenMinutes(time), guid)
ORDER BY (toStartOfTenMinutes(time), guid, time)
SETTINGS non_replicated_deduplication_window = {deduplication_window}, ttl_only_drop_parts = 1, index_granularity_bytes = 262144,
    merge_selector_base = 20, vertical_merge_algorithm_min_rows_to_activate = 4000000,
    default_compression_codec = 'LZ4', merge_with_recompression_ttl_timeout = 3600
COMMENT 'What a node''s ports did between two samples. Query port_samples';

-- Workers write a series again on each day that it has samples, with a time in the day after. So it outlives them all.
CREATE TABLE IF NOT EXISTS {db}.port_series
(
    guid LowCardinality(String) COMMENT 'The node''s GUID, or empty if unmapped',
    series UInt64 COMMENT 'A hash of the agent and its ifIndex in the high half, and of all else in the low half',
    time DateTime('UTC') COMMENT 'The end of the last day that it has samples on, UTC',
    agent LowCardinality(String) COMMENT 'The agent''s IP address',
    sub_agent UInt32 COMMENT 'The sub-agent''s number',
    agent_host LowCardinality(String) COMMENT 'The name in the agent''s host record, or empty',
    ifindex UInt32 COMMENT 'The agent''s number for the port',
    mapping Enum8('link' = 1, 'no_link' = 2, 'no_snapshot' = 3, 'unknown_agent' = 4, 'unknown_node' = 5, 'ambiguous_host' = 6, 'no_such_port' = 7) COMMENT 'How far the port could be mapped',
    name LowCardinality(String) COMMENT 'The node''s name',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    capacity_bps UInt64 COMMENT 'The data rate in bits a second, or 0 if unknown'
)
ENGINE = ReplacingMergeTree(time)
ORDER BY (guid, series)
SETTINGS index_granularity = 1024
COMMENT 'What describes a port in node_polls. Any change makes a new series. Query port_samples';

CREATE TABLE IF NOT EXISTS {db}.batch_retries
(
    token UInt64 COMMENT 'The token in the batch''s plan',
    retried_at DateTime('UTC') DEFAULT now() COMMENT 'When it was sent again, UTC'
)
ENGINE = MergeTree
ORDER BY token
TTL retried_at + toIntervalDay(30)
COMMENT 'The tokens under which one partition''s batch was sent alone, so that others that share the token look for their own rows';

-- A minute comes in about three pieces. The first merge joins them, and further ones gain little, so there are few.
ALTER TABLE {db}.rollup_minutes MODIFY SETTING merge_selector_base = 20;
