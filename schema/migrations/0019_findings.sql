-- oldest-binary: 1
-- A round is one row, so that its changes and its notices are stored together or not at all.
-- Its number is its token, so of two loops that work out the same round, only the first is kept.
CREATE TABLE IF NOT EXISTS {db}.finding_rounds
(
    number UInt64 COMMENT 'The round''s number: 1, 2, 3 and so on' CODEC(Delta, ZSTD),
    time DateTime64(3, 'UTC') COMMENT 'When it read link_health, UTC' CODEC(Delta, ZSTD),
    loaded_at DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'When it was stored, UTC' CODEC(Delta, ZSTD),
    due_by DateTime64(3, 'UTC') COMMENT 'When the next round is overdue, UTC' CODEC(Delta, ZSTD),
    gap_from Nullable(DateTime64(3, 'UTC')) COMMENT 'The time of the round before, if this one was overdue, UTC' CODEC(ZSTD),
    `changes.episode` Array(String) COMMENT 'Each episode that is new or has changed: its id',
    `changes.fabric` Array(LowCardinality(String)) COMMENT 'Its fabric''s name',
    `changes.finding` Array(LowCardinality(String)) COMMENT 'Its kind when it was at its worst',
    `changes.kinds` Array(Array(LowCardinality(String))) COMMENT 'Every kind that it has stood for',
    `changes.severity` Array(LowCardinality(String)) COMMENT 'Its worst severity',
    `changes.key` Array(String) COMMENT 'Its key in link_health',
    `changes.guid` Array(String) COMMENT 'The node''s GUID, or empty',
    `changes.port` Array(UInt8) COMMENT 'The port''s number, or 0',
    `changes.label` Array(String) COMMENT 'Its front-panel label, or empty',
    `changes.name` Array(String) COMMENT 'The node''s name',
    `changes.peer_guid` Array(String) COMMENT 'The GUID at the cable''s other end, or empty',
    `changes.peer_port` Array(UInt8) COMMENT 'The port at the other end, or 0',
    `changes.peer_label` Array(String) COMMENT 'Its front-panel label, or empty',
    `changes.peer_name` Array(String) COMMENT 'The name at the other end',
    `changes.host` Array(String) COMMENT 'The host at either end, or empty',
    `changes.opened_ms` Array(Int64) COMMENT 'When it opened, in Unix milliseconds',
    `changes.closed_ms` Array(Int64) COMMENT 'When it closed, in Unix milliseconds, or 0',
    `changes.returns` Array(UInt32) COMMENT 'How often it went and came back',
    `changes.evidence` Array(String) COMMENT 'What was seen' CODEC(ZSTD),
    `changes.next_step` Array(String) COMMENT 'What to do' CODEC(ZSTD),
    `changes.muted` Array(Bool) COMMENT 'Whether a mute has covered it all the time',
    `changes.absorbed` Array(Bool) COMMENT 'Whether it turned out to be part of a dead switch or host, or of a silent fabric',
    `changes.state` Array(String) COMMENT 'All that the loop knows of it, as JSON' CODEC(ZSTD),
    notices Array(String) COMMENT 'The notices that the round gave, as JSON' CODEC(ZSTD)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(time)
ORDER BY number
SETTINGS non_replicated_deduplication_window = {deduplication_window}, ttl_only_drop_parts = 1, index_granularity = 1024
COMMENT 'Each round of the findings loop. Query finding_history';

-- A step's target and number are its token. Whoever stores the next step may deliver until its lease ends.
CREATE TABLE IF NOT EXISTS {db}.notice_deliveries
(
    target LowCardinality(String) COMMENT 'The kind of target, and a hash of its address',
    step UInt64 COMMENT 'The row''s number for that target: 1, 2, 3 and so on' CODEC(Delta, ZSTD),
    time DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'When it was stored, UTC' CODEC(Delta, ZSTD),
    owner LowCardinality(String) COMMENT 'A random value by which a loop knows its own rows',
    lease_ms UInt32 COMMENT 'For how long after that no other loop may deliver, in milliseconds',
    round UInt64 COMMENT 'The round of the next notice to deliver' CODEC(Delta, ZSTD),
    delivered UInt32 COMMENT 'How many of that round''s notices are delivered',
    failure String COMMENT 'Why the last attempt failed, or empty' CODEC(ZSTD),
    briefing Array(String) COMMENT 'Notices of what was open when the target was new, which it gets first, as JSON' CODEC(ZSTD),
    firing Array(String) COMMENT 'The labels of each alert that an Alertmanager holds open, as JSON' CODEC(ZSTD)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (target, step)
SETTINGS non_replicated_deduplication_window = {deduplication_window}, ttl_only_drop_parts = 1, index_granularity = 1024
COMMENT 'How far each target of notices has come';

CREATE TABLE IF NOT EXISTS {db}.repair_log
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the repair was finished, UTC',
    guid String COMMENT 'The node''s GUID',
    port UInt8 COMMENT 'The port''s number',
    name String COMMENT 'The node''s name',
    peer_guid String COMMENT 'The GUID at the cable''s other end',
    peer_port UInt8 COMMENT 'The port at the other end',
    peer_name String COMMENT 'The name at the other end',
    note String COMMENT 'What was done',
    author String COMMENT 'The login name of whoever recorded it'
)
ENGINE = MergeTree
ORDER BY time
COMMENT 'Every repair that "health repaired" recorded. Query link_repairs';
