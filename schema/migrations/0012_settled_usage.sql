-- oldest-binary: 1
-- Rows are never changed or deleted. A period that is settled again gets new rows with another settlement, and the
-- views show only those that minute_states or hour_states names. A merge saves nothing here, so many parts are merged at once.
CREATE TABLE IF NOT EXISTS {db}.link_minutes
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the period, UTC' CODEC(Delta, ZSTD),
    src_guid LowCardinality(String) COMMENT 'The sending node''s GUID',
    src_port UInt8 COMMENT 'The sending port''s number',
    dst_guid LowCardinality(String) COMMENT 'The receiving node''s GUID',
    dst_port UInt8 COMMENT 'The receiving port''s number',
    kind LowCardinality(String) COMMENT 'The link''s kind: switch, host or other',
    src_name LowCardinality(String) COMMENT 'The sending node''s name',
    src_tier UInt8 COMMENT 'The sending node''s tier',
    dst_name LowCardinality(String) COMMENT 'The receiving node''s name',
    dst_tier UInt8 COMMENT 'The receiving node''s tier',
    source Enum8('poller_tx' = 1, 'poller_rx' = 2, 'agent_tx' = 3, 'agent_rx' = 4) COMMENT 'Whose counters were taken, and at which end',
    bytes Nullable(UInt64) COMMENT 'Bytes carried, or NULL if unknown' CODEC(T64, ZSTD),
    packets Nullable(UInt64) COMMENT 'Packets carried, or NULL if unknown' CODEC(T64, ZSTD),
    measured_ms UInt64 COMMENT 'Milliseconds that samples cover' CODEC(T64, ZSTD),
    capacity_bps Nullable(UInt64) COMMENT 'The data rate in bits a second, or NULL if unknown' CODEC(ZSTD),
    peak_utilization Nullable(Float64) COMMENT 'The highest share of capacity in any one interval, or NULL if unknown' CODEC(ZSTD),
    busy_ms Nullable(UInt64) COMMENT 'Milliseconds in intervals above 80% of capacity, or NULL if unknown' CODEC(T64, ZSTD),
    over_capacity Bool COMMENT 'Whether an interval ran above capacity',
    xmit_wait_ticks Nullable(UInt64) COMMENT 'Ticks in which the sender had data and could not send, or NULL if no poller read them' CODEC(T64, ZSTD),
    wait_ms UInt64 COMMENT 'Milliseconds for which those were measured' CODEC(T64, ZSTD),
    waited_ns Nullable(UInt64) COMMENT 'Those ticks in nanoseconds, by the link''s own tick length, or NULL if that is unknown' CODEC(T64, ZSTD),
    settlement UInt64 COMMENT 'The id of the settlement that wrote the row: a random number times 2^32, plus time' CODEC(Delta, ZSTD)
)
ENGINE = MergeTree
PARTITION BY toDate(time)
PRIMARY KEY (toStartOfHour(time), src_guid, src_port)
ORDER BY (toStartOfHour(time), src_guid, src_port, time)
SETTINGS ttl_only_drop_parts = 1, merge_selector_base = 20
COMMENT 'Link directions by the minute, each from one source. Superseded rows stay, so query link_usage';

-- A query for a few links over months reads a piece of every day, so the pieces are small.
CREATE TABLE IF NOT EXISTS {db}.link_hours AS {db}.link_minutes
ENGINE = MergeTree
PARTITION BY toYYYYMM(time)
PRIMARY KEY (toStartOfDay(time), src_guid, src_port)
ORDER BY (toStartOfDay(time), src_guid, src_port, time)
SETTINGS ttl_only_drop_parts = 1, merge_selector_base = 10, index_granularity = 512, min_compress_block_size = 8192,
    lightweight_mutation_projection_mode = 'rebuild'
COMMENT 'Link directions by the hour, each the sum of its minutes. Superseded rows stay, so query link_usage_hourly';

-- The dashboards rank all links over months from these sums, which are a 24th of the rows.
ALTER TABLE {db}.link_hours ADD PROJECTION IF NOT EXISTS by_day
(
    SELECT toStartOfDay(time), fabric, src_guid, src_port, dst_guid, kind, sum(ifNull(bytes, 0)), sum(ifNull(capacity_bps, 0) * (measured_ms / 1000))
    GROUP BY toStartOfDay(time), fabric, src_guid, src_port, dst_guid, kind
);

-- A day's sums include its superseded rows. This tells which days have any.
ALTER TABLE {db}.link_hours ADD PROJECTION IF NOT EXISTS by_settlement (SELECT time, settlement, count() GROUP BY time, settlement);

-- Every query on a usage view reads all the states, so they are kept in few parts. They expire row by row, and
-- promptly: a state that outlived its rows would hide the rollups, which a site may keep for longer.
CREATE TABLE IF NOT EXISTS {db}.minute_states
(
    time DateTime('UTC') COMMENT 'The start of the minute, UTC',
    changes SimpleAggregateFunction(sum, UInt64) COMMENT 'How often its rows in rollup_minutes have changed',
    changed_at SimpleAggregateFunction(max, DateTime('UTC')) DEFAULT now() COMMENT 'When they last did, UTC',
    settled SimpleAggregateFunction(max, Tuple(UInt64, UInt64)) COMMENT 'How many changes its best settlement saw, and that settlement''s id, or zeros'
)
ENGINE = AggregatingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY time
SETTINGS merge_with_ttl_timeout = 600
COMMENT 'Which rows of link_minutes count. A minute is settled while a settlement has seen all its changes';

CREATE TABLE IF NOT EXISTS {db}.hour_states
(
    time DateTime('UTC') COMMENT 'The start of the hour, UTC',
    changes SimpleAggregateFunction(sum, UInt64) COMMENT 'How often its rows in rollup_minutes have changed',
    changed_at SimpleAggregateFunction(max, DateTime('UTC')) DEFAULT now() COMMENT 'When they last did, UTC',
    settled SimpleAggregateFunction(max, Tuple(UInt64, UInt64)) COMMENT 'How many changes its best settlement saw, and that settlement''s id, or zeros',
    rollup_minutes_ms SimpleAggregateFunction(max, UInt64) COMMENT 'The most measured time that rollup_minutes has had for it. Less means that minutes are gone',
    rollup_hours_ms SimpleAggregateFunction(max, UInt64) COMMENT 'The measured time that rollup_hours had for it. More means that a worker added rows and left no note',
    pruned SimpleAggregateFunction(max, Bool) COMMENT 'Whether its minutes were deleted early, so that any which it has now came later'
)
ENGINE = AggregatingMergeTree
PARTITION BY toYear(time)
ORDER BY time
SETTINGS merge_with_ttl_timeout = 600
COMMENT 'Which rows of link_hours count. An hour is settled while a settlement has seen all its changes';
