-- oldest-binary: 1
CREATE TABLE IF NOT EXISTS {db}.raw_packets
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the sample was received, UTC' CODEC(Delta, ZSTD),
    day Date MATERIALIZED toDate(time) COMMENT 'The day of time, UTC' CODEC(ZSTD),
    agent LowCardinality(String) COMMENT 'The agent''s IP address',
    sub_agent UInt32 COMMENT 'The sub-agent''s number' CODEC(ZSTD),
    polled Bool COMMENT 'Whether ibscope''s poller sent it',
    ifindex UInt32 COMMENT 'The agent''s number for the port' CODEC(ZSTD),
    guid LowCardinality(String) COMMENT 'The sampling node''s GUID, or empty if unmapped',
    port UInt8 COMMENT 'The port''s number, or 0 if unmapped',
    name LowCardinality(String) COMMENT 'The node''s name',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    outbound Bool COMMENT 'Whether the packet left by the port',
    slid UInt16 COMMENT 'The source LID',
    dlid UInt16 COMMENT 'The destination LID',
    from_host LowCardinality(String) COMMENT 'The source LID''s host, else its node GUID, else lid:N',
    to_host LowCardinality(String) COMMENT 'The same for the destination, or multicast: and its group',
    service_level UInt8 COMMENT 'The service level, 0 to 15',
    has_transport Bool COMMENT 'Whether pkey and queue_pair are known',
    pkey UInt16 COMMENT 'The partition key',
    queue_pair UInt32 COMMENT 'The destination queue pair''s number' CODEC(ZSTD),
    bytes UInt32 COMMENT 'The packet''s length in bytes, or 0 if unknown' CODEC(ZSTD),
    sampling_rate UInt32 COMMENT 'How many packets the sample stands for, or 0 if unknown' CODEC(ZSTD),
    batch UInt64 COMMENT 'The number of the batch that stored the row' CODEC(Delta, ZSTD)
)
ENGINE = MergeTree
PARTITION BY day
PRIMARY KEY (toStartOfMinute(time), guid, port)
ORDER BY (toStartOfMinute(time), guid, port, fabric, time)
SETTINGS non_replicated_deduplication_window = {deduplication_window}, ttl_only_drop_parts = 1, merge_selector_base = 20
COMMENT 'Sampled packets, once for each port that sampled them. Query packet_samples';

-- A link's users are one row, so that working a minute out again replaces them all at once.
CREATE TABLE IF NOT EXISTS {db}.link_user_minutes
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC' CODEC(Delta, ZSTD),
    src_guid LowCardinality(String) COMMENT 'The sending node''s GUID',
    src_port UInt8 COMMENT 'The sending port''s number',
    src_name LowCardinality(String) COMMENT 'The sending node''s name',
    src_host LowCardinality(String) COMMENT 'The sending host, or its GUID, or empty for a switch',
    dst_guid LowCardinality(String) COMMENT 'The receiving node''s GUID',
    dst_port UInt8 COMMENT 'The receiving port''s number',
    dst_name LowCardinality(String) COMMENT 'The receiving node''s name',
    kind LowCardinality(String) COMMENT 'The link''s kind: switch, host or other',
    seconds Float64 COMMENT 'Seconds that the link''s samples cover' CODEC(ZSTD),
    worked_at DateTime64(6, 'UTC') COMMENT 'When the minute was read, UTC. The latest row counts' CODEC(ZSTD),
    `users.from_host` Array(LowCardinality(String)) COMMENT 'Each user''s source host, or empty' CODEC(ZSTD),
    `users.to_host` Array(LowCardinality(String)) COMMENT 'Its destination host, or empty' CODEC(ZSTD),
    `users.job` Array(LowCardinality(String)) COMMENT 'Its job, or empty' CODEC(ZSTD),
    `users.user` Array(LowCardinality(String)) COMMENT 'That job''s user, or empty' CODEC(ZSTD),
    `users.method` Array(LowCardinality(String)) COMMENT 'sampled, routed, estimated or unexplained' CODEC(ZSTD),
    `users.bytes` Array(UInt64) COMMENT 'Its bytes' CODEC(T64, ZSTD),
    `users.samples` Array(UInt64) COMMENT 'How many packet samples it rests on' CODEC(T64, ZSTD),
    `users.folded` Array(UInt32) COMMENT 'How many small users it stands for, or 0' CODEC(T64, ZSTD)
)
ENGINE = ReplacingMergeTree(worked_at)
PARTITION BY toDate(time)
PRIMARY KEY (toStartOfTenMinutes(time), src_guid, src_port)
ORDER BY (toStartOfTenMinutes(time), src_guid, src_port, fabric, time)
SETTINGS ttl_only_drop_parts = 1, index_granularity = 512
COMMENT 'The users of each link direction and minute. Query link_users';

CREATE TABLE IF NOT EXISTS {db}.attributed_minutes
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC' CODEC(Delta, ZSTD),
    worked_at DateTime64(6, 'UTC') COMMENT 'When the minute was read, UTC. The latest row counts' CODEC(ZSTD),
    snapshot UInt32 COMMENT 'The id of the snapshot that was used, or 0',
    measured_ms UInt64 COMMENT 'Milliseconds of counters that were there, summed over all sources',
    packets UInt64 COMMENT 'How many packet samples were there',
    jobs_hash UInt64 COMMENT 'A hash of the jobs that were known to run',
    by_tables Bool COMMENT 'Whether routes followed forwarding tables',
    misfit Nullable(Float64) COMMENT 'The share of bytes between switches that no flows along the routes explain, 0 to 1, or NULL',
    `jobs.job` Array(String) COMMENT 'Each job with a measured host' CODEC(ZSTD),
    `jobs.user` Array(LowCardinality(String)) COMMENT 'Its user',
    `jobs.account` Array(LowCardinality(String)) COMMENT 'Its account',
    `jobs.hosts` Array(UInt32) COMMENT 'How many measured hosts it had to itself',
    `jobs.shared_hosts` Array(UInt32) COMMENT 'How many it shared',
    `jobs.tx_bytes` Array(UInt64) COMMENT 'Bytes that its own hosts sent' CODEC(T64, ZSTD),
    `jobs.rx_bytes` Array(UInt64) COMMENT 'Bytes that they received' CODEC(T64, ZSTD)
)
ENGINE = ReplacingMergeTree(worked_at)
PARTITION BY toYYYYMM(time)
ORDER BY (time, fabric)
SETTINGS ttl_only_drop_parts = 1, index_granularity = 256
COMMENT 'Each minute that was attributed, what went into it, and its jobs'' bytes. Query job_usage';

-- Choosing each link's source takes too long over a whole fabric and a long range, so it is done once.
CREATE TABLE IF NOT EXISTS {db}.tier_minutes
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC' CODEC(Delta, ZSTD),
    kind LowCardinality(String) COMMENT 'The links'' kind: switch, host or other',
    src_tier UInt8 COMMENT 'The tier that sends',
    dst_tier UInt8 COMMENT 'The tier that receives',
    worked_at DateTime64(6, 'UTC') COMMENT 'When the minute was read, UTC. The latest row counts' CODEC(Delta, ZSTD),
    links UInt64 COMMENT 'How many link directions were measured. The other columns cover these alone',
    bytes UInt64 COMMENT 'Bytes carried',
    bps Float64 COMMENT 'The links'' mean rates together, in bits a second',
    capacity_bps Nullable(UInt64) COMMENT 'Their data rates together, in bits a second, or NULL if unknown for any link',
    max_link_utilization Nullable(Float64) COMMENT 'The utilization of the busiest link, 0 to 1',
    links_by_tenth Array(UInt64) COMMENT 'How many links ran at under 10%, at under 20%, and so on to 90% or more'
)
ENGINE = ReplacingMergeTree(worked_at)
PARTITION BY toYYYYMM(time)
ORDER BY (time, fabric, kind, src_tier, dst_tier)
SETTINGS ttl_only_drop_parts = 1
COMMENT 'All links from one tier to another, by the minute. Query tier_usage';

CREATE TABLE IF NOT EXISTS {db}.job_runs
(
    job String COMMENT 'The job''s id',
    start DateTime('UTC') COMMENT 'When it started, UTC',
    time DateTime('UTC') COMMENT 'When it ended, or was last seen running, UTC',
    ended Bool COMMENT 'Whether it has ended',
    user LowCardinality(String) COMMENT 'Its user',
    account LowCardinality(String) COMMENT 'Its account',
    name String COMMENT 'Its name' CODEC(ZSTD),
    state LowCardinality(String) COMMENT 'Its state, in the scheduler''s words',
    hosts Array(LowCardinality(String)) COMMENT 'Its hosts, in lower case and with no domain' CODEC(ZSTD),
    loaded_at DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'When the row was stored, UTC',
    news_from DateTime('UTC') COMMENT 'The earliest moment about which the row says something new, UTC',
    version UInt64 DEFAULT bitShiftLeft(toUInt64(ended), 62) + toUnixTimestamp64Micro(loaded_at) COMMENT 'A rank: an ended run outranks a running one, then a later row an earlier'
)
ENGINE = ReplacingMergeTree(version)
PARTITION BY toYYYYMM(start)
ORDER BY (start, job)
COMMENT 'Each run of a job. Query jobs';
