-- oldest-binary: 1
CREATE TABLE IF NOT EXISTS {db}.topology_sweeps
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the sweep ended, UTC',
    every_s UInt32 COMMENT 'Seconds between sweeps',
    failure String COMMENT 'Why it failed or was refused, or empty'
)
ENGINE = MergeTree
ORDER BY (fabric, time)
TTL toDate(time) + toIntervalDay(30)
COMMENT 'Each run of ibnetdiscover by "topology watch"';

CREATE TABLE IF NOT EXISTS {db}.multicast_groups
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') DEFAULT now64(3) COMMENT 'When the list was loaded, UTC',
    mgids Array(String) COMMENT 'Each group''s GID',
    mtus Array(UInt16) COMMENT 'Its MTU in bytes',
    broadcasts Array(Bool) COMMENT 'Whether it is an IPoIB broadcast group'
)
ENGINE = ReplacingMergeTree(time)
ORDER BY fabric
COMMENT 'Each fabric''s multicast groups, as last loaded';

CREATE TABLE IF NOT EXISTS {db}.mute_log
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    guid String COMMENT 'The node''s GUID, or empty for the whole fabric',
    port UInt8 COMMENT 'The port''s number, or 0 for all',
    finding String COMMENT 'The kind of finding, or empty for all',
    name String COMMENT 'The node''s name',
    time DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'When it was set, UTC',
    until DateTime('UTC') COMMENT 'When it ends, UTC',
    reason String COMMENT 'Why'
)
ENGINE = MergeTree
ORDER BY time
COMMENT 'Every mute that was set or ended. Query health_mutes';

CREATE TABLE IF NOT EXISTS {db}.threshold_log
(
    name String COMMENT 'The threshold''s name',
    time DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'When it was set, UTC',
    value Nullable(Float64) COMMENT 'Its value, in the unit that its meaning gives, or NULL for the default'
)
ENGINE = MergeTree
ORDER BY (name, time)
COMMENT 'Every change of a threshold. Query health_thresholds';
