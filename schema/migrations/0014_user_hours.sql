-- oldest-binary: 1
-- One link's users over 90 days are 130,000 rows of link_user_minutes, in 13,000 places. Here they are in 90.
-- Rows are never changed. An hour that is summed again gets new rows, and only those that summed_hours names count.
CREATE TABLE IF NOT EXISTS {db}.link_user_hours
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the hour, UTC' CODEC(Delta, ZSTD),
    src_guid LowCardinality(String) COMMENT 'The sending node''s GUID',
    src_port UInt8 COMMENT 'The sending port''s number',
    src_name LowCardinality(String) COMMENT 'The sending node''s name',
    dst_guid LowCardinality(String) COMMENT 'The receiving node''s GUID',
    dst_port UInt8 COMMENT 'The receiving port''s number',
    dst_name LowCardinality(String) COMMENT 'The receiving node''s name',
    kind LowCardinality(String) COMMENT 'The link''s kind: switch, host or other',
    link_bytes UInt64 COMMENT 'The bytes of all the link''s users' CODEC(ZSTD),
    seconds Float64 COMMENT 'Seconds that the link''s samples cover' CODEC(ZSTD),
    from_host LowCardinality(String) COMMENT 'The user''s source host, or empty' CODEC(ZSTD),
    to_host LowCardinality(String) COMMENT 'Its destination host, or empty' CODEC(ZSTD),
    job LowCardinality(String) COMMENT 'Its job, or empty' CODEC(ZSTD),
    user LowCardinality(String) COMMENT 'That job''s user, or empty' CODEC(ZSTD),
    cluster LowCardinality(String) COMMENT 'That job''s cluster, or empty' CODEC(ZSTD),
    method LowCardinality(String) COMMENT 'sampled, routed, estimated or unexplained' CODEC(ZSTD),
    bytes UInt64 COMMENT 'Its bytes' CODEC(T64, ZSTD),
    samples UInt64 COMMENT 'How many packet samples it rests on' CODEC(T64, ZSTD),
    folded UInt32 COMMENT 'The most small users that it stood for in a minute, or 0' CODEC(T64, ZSTD),
    summing UInt64 COMMENT 'The random id of the summing that wrote the row' CODEC(ZSTD)
)
ENGINE = MergeTree
PARTITION BY toDate(time)
PRIMARY KEY (src_guid, src_port)
ORDER BY (src_guid, src_port, time)
SETTINGS ttl_only_drop_parts = 1, index_granularity = 2048, merge_selector_base = 10
COMMENT 'The users of each link direction and hour. Superseded rows stay, so query link_users_hourly';

CREATE TABLE IF NOT EXISTS {db}.summed_hours
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the hour, UTC',
    minutes_hash UInt64 COMMENT 'A hash of when each of its minutes had been attributed',
    summing UInt64 COMMENT 'The id of its rows in link_user_hours'
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (time, fabric, minutes_hash)
SETTINGS ttl_only_drop_parts = 1
COMMENT 'Which rows of link_user_hours count: those of a summing after which no minute of the hour was attributed';
