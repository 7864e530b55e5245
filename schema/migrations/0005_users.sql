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
TTL toDate(time) + toIntervalDay(1) + toIntervalDay(14)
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
TTL toDate(time) + toIntervalDay(1) + toIntervalDay(100)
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
TTL toDate(time) + toIntervalDay(1) + toIntervalDay(1826)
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
TTL toDate(time) + toIntervalDay(1) + toIntervalDay(1826)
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
TTL toDate(time) + toIntervalDay(1) + toIntervalDay(1826)
COMMENT 'Each run of a job. Query jobs';

CREATE OR REPLACE VIEW {db}.packet_samples
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the sample was received, UTC',
    agent LowCardinality(String) COMMENT 'The agent''s IP address',
    ifindex UInt32 COMMENT 'The agent''s number for the port',
    guid LowCardinality(String) COMMENT 'The sampling node''s GUID, or empty if unmapped',
    port UInt8 COMMENT 'The port''s number, or 0 if unmapped',
    name LowCardinality(String) COMMENT 'The node''s name',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    outbound Bool COMMENT 'Whether the packet left by the port',
    slid UInt16 COMMENT 'The source LID',
    dlid UInt16 COMMENT 'The destination LID',
    from_host LowCardinality(String) COMMENT 'The source LID''s host, else its node GUID, else lid:N',
    to_host LowCardinality(String) COMMENT 'The same for the destination, or multicast: and its group',
    service_level UInt8 COMMENT 'The service level, 0 to 15',
    pkey Nullable(UInt16) COMMENT 'The partition key, or NULL if unknown',
    queue_pair Nullable(UInt32) COMMENT 'The destination queue pair''s number, or NULL if unknown',
    bytes Nullable(UInt32) COMMENT 'The packet''s length in bytes, or NULL if unknown',
    sampling_rate Nullable(UInt32) COMMENT 'How many packets the sample stands for, or NULL if unknown'
)
AS (
SELECT
    fabric, time, agent, ifindex, guid, port, name, peer_guid, peer_port, outbound, slid, dlid, from_host, to_host, service_level,
    if(has_transport, p.pkey, NULL) AS pkey, if(has_transport, p.queue_pair, NULL) AS queue_pair,
    nullIf(p.bytes, 0) AS bytes, nullIf(p.sampling_rate, 0) AS sampling_rate
FROM {db}.raw_packets AS p
)
COMMENT 'A sampled packet at one port. Several ports may sample one flow, so take totals from link_users';

CREATE OR REPLACE VIEW {db}.link_users
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC',
    src_guid LowCardinality(String) COMMENT 'The sending node''s GUID',
    src_port UInt8 COMMENT 'The sending port''s number',
    src_name LowCardinality(String) COMMENT 'The sending node''s name',
    dst_guid LowCardinality(String) COMMENT 'The receiving node''s GUID',
    dst_port UInt8 COMMENT 'The receiving port''s number',
    dst_name LowCardinality(String) COMMENT 'The receiving node''s name',
    kind LowCardinality(String) COMMENT 'The link''s kind: switch, host or other',
    from_host LowCardinality(String) COMMENT 'The host that the bytes came from, or empty if the method cannot know',
    to_host LowCardinality(String) COMMENT 'The host or multicast group that they went to, or empty if the method cannot know',
    job LowCardinality(String) COMMENT 'The job''s id, or empty. Jobs that share both hosts are listed with commas',
    user LowCardinality(String) COMMENT 'The job''s user, or empty; likewise with commas',
    bytes UInt64 COMMENT 'Bytes. A link''s rows add up to its bytes in link_usage',
    share Float64 COMMENT 'The share of the link''s bytes, 0 to 1',
    seconds Float64 COMMENT 'Seconds that the link''s counters cover',
    method LowCardinality(String) COMMENT 'sampled, routed, estimated, or unexplained for bytes that have no known user',
    samples UInt64 COMMENT 'How many packet samples the row rests on',
    sampling_error Nullable(Float64) COMMENT 'The 95% margin, as a share of the row''s bytes, or NULL without samples',
    folded UInt32 COMMENT 'How many small users the row stands for, or 0'
)
AS (
SELECT
    fabric, time, src_guid, src_port, src_name, dst_guid, dst_port, dst_name, kind,
    u_from AS from_host, u_to AS to_host, u_job AS job, u_user AS user, u_bytes AS bytes, u_bytes / total AS share, seconds,
    u_method AS method, u_samples AS samples, if(u_samples > 0, 1.96 / sqrt(u_samples), NULL) AS sampling_error, u_folded AS folded
FROM (SELECT *, arraySum(`users.bytes`) AS total FROM {db}.link_user_minutes FINAL)
ARRAY JOIN
    `users.from_host` AS u_from, `users.to_host` AS u_to, `users.job` AS u_job, `users.user` AS u_user, `users.bytes` AS u_bytes,
    `users.method` AS u_method, `users.samples` AS u_samples, `users.folded` AS u_folded
)
COMMENT 'One user''s part of a link direction in a minute';

-- Counters say too little about pairs, so an estimate names no destination here.
CREATE OR REPLACE VIEW {db}.host_traffic
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC',
    from_host LowCardinality(String) COMMENT 'The sending host, or its adapter''s GUID',
    to_host LowCardinality(String) COMMENT 'The receiving host or multicast group. Empty without packet samples, and for the folded tail',
    job LowCardinality(String) COMMENT 'The job''s id, or empty',
    user LowCardinality(String) COMMENT 'The job''s user, or empty',
    method LowCardinality(String) COMMENT 'sampled, routed, estimated or unexplained',
    bytes UInt64 COMMENT 'Bytes. A host''s rows add up to what its links sent',
    samples UInt64 COMMENT 'How many packet samples the row rests on',
    sampling_error Nullable(Float64) COMMENT 'The 95% margin, as a share of the row''s bytes, or NULL without samples'
)
AS (
SELECT
    fabric, time, src_host AS from_host, if(u_method = 'estimated', '', u_to) AS to_host, u_job AS job, u_user AS user, u_method AS method,
    sum(u_bytes) AS bytes, sum(u_samples) AS samples, if(samples > 0, 1.96 / sqrt(samples), NULL) AS sampling_error
FROM {db}.link_user_minutes FINAL
ARRAY JOIN
    `users.to_host` AS u_to, `users.job` AS u_job, `users.user` AS u_user, `users.bytes` AS u_bytes,
    `users.method` AS u_method, `users.samples` AS u_samples
WHERE src_host != ''
GROUP BY fabric, time, from_host, to_host, job, user, method
)
COMMENT 'What one host sent to another in a minute';

CREATE OR REPLACE VIEW {db}.jobs
(
    job String COMMENT 'The job''s id',
    user LowCardinality(String) COMMENT 'Its user',
    account LowCardinality(String) COMMENT 'Its account',
    name String COMMENT 'Its name',
    state LowCardinality(String) COMMENT 'Its state, in the scheduler''s words',
    start DateTime('UTC') COMMENT 'When it started, UTC',
    end Nullable(DateTime('UTC')) COMMENT 'When it ended, UTC, or NULL if it was still running',
    counted_until DateTime('UTC') COMMENT 'Its end, or else an hour after it was last seen running, UTC. Later traffic is not put down to it',
    hosts Array(LowCardinality(String)) COMMENT 'Its hosts, in lower case and with no domain'
)
AS (
SELECT job, user, account, name, state, start, if(ended, time, NULL) AS end, if(ended, time, time + INTERVAL 1 HOUR) AS counted_until, hosts
FROM {db}.job_runs FINAL
)
COMMENT 'A run of a job. One that was queued again has a row for each run';

CREATE OR REPLACE VIEW {db}.job_usage
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC',
    job String COMMENT 'The job''s id',
    user LowCardinality(String) COMMENT 'Its user',
    account LowCardinality(String) COMMENT 'Its account',
    hosts UInt32 COMMENT 'How many measured hosts it had to itself. The bytes cover these alone',
    shared_hosts UInt32 COMMENT 'How many measured hosts had another job too in that minute',
    tx_bytes Nullable(UInt64) COMMENT 'Bytes that those hosts sent, or NULL if all were shared',
    rx_bytes Nullable(UInt64) COMMENT 'Bytes that those hosts received, or NULL if all were shared'
)
AS (
SELECT
    fabric, time, j_job AS job, j_user AS user, j_account AS account, j_hosts AS hosts, j_shared AS shared_hosts,
    if(j_hosts > 0, j_tx, NULL) AS tx_bytes, if(j_hosts > 0, j_rx, NULL) AS rx_bytes
FROM {db}.attributed_minutes FINAL
ARRAY JOIN
    `jobs.job` AS j_job, `jobs.user` AS j_user, `jobs.account` AS j_account, `jobs.hosts` AS j_hosts,
    `jobs.shared_hosts` AS j_shared, `jobs.tx_bytes` AS j_tx, `jobs.rx_bytes` AS j_rx
)
COMMENT 'What was measured in a minute at the links of the hosts that a job had to itself';

CREATE OR REPLACE VIEW {db}.tier_usage
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC',
    kind LowCardinality(String) COMMENT 'The links'' kind: switch, host or other',
    src_tier UInt8 COMMENT 'The tier that sends',
    dst_tier UInt8 COMMENT 'The tier that receives',
    links UInt64 COMMENT 'How many link directions were measured. The other columns cover these alone',
    bytes UInt64 COMMENT 'Bytes carried',
    bps Float64 COMMENT 'The links'' mean rates together, in bits a second',
    capacity_bps Nullable(UInt64) COMMENT 'Their data rates together, in bits a second, or NULL if unknown for any link',
    utilization Nullable(Float64) COMMENT 'bps over capacity_bps, 0 to 1',
    max_link_utilization Nullable(Float64) COMMENT 'The utilization of the busiest link, 0 to 1',
    links_by_tenth Array(UInt64) COMMENT 'How many links ran at under 10%, at under 20%, and so on to 90% or more'
)
AS (
SELECT fabric, time, kind, src_tier, dst_tier, links, bytes, bps, capacity_bps, bps / capacity_bps AS utilization, max_link_utilization, links_by_tenth
FROM {db}.tier_minutes FINAL
)
COMMENT 'All links from one tier to another, in a minute. Attribution fills it';
