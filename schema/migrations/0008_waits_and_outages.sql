-- oldest-binary: 1
-- A tick's length depends on the link's width and speed, which the rollups do not hold, so the worker turns ticks into time.
-- A worker of the first release leaves these columns at 0.
ALTER TABLE {db}.rollup_minutes ADD COLUMN IF NOT EXISTS waited_ns SimpleAggregateFunction(sum, UInt64) COMMENT 'Nanoseconds in which the sender had data and could not send' CODEC(T64, ZSTD);

ALTER TABLE {db}.rollup_minutes ADD COLUMN IF NOT EXISTS timed_wait_ms SimpleAggregateFunction(sum, UInt64) COMMENT 'Milliseconds for which those were known' CODEC(T64, ZSTD);

ALTER TABLE {db}.rollup_hours ADD COLUMN IF NOT EXISTS waited_ns SimpleAggregateFunction(sum, UInt64) COMMENT 'Nanoseconds in which the sender had data and could not send' CODEC(T64, ZSTD);

ALTER TABLE {db}.rollup_hours ADD COLUMN IF NOT EXISTS timed_wait_ms SimpleAggregateFunction(sum, UInt64) COMMENT 'Milliseconds for which those were known' CODEC(T64, ZSTD);

-- Without this, a source that saw a link go down would lose to one that spreads its earlier bytes over a long interval.
ALTER TABLE {db}.rollup_minutes ADD COLUMN IF NOT EXISTS absent_ms SimpleAggregateFunction(sum, UInt64) COMMENT 'Milliseconds in which the link was seen to be down or missing' CODEC(T64, ZSTD);

ALTER TABLE {db}.rollup_hours ADD COLUMN IF NOT EXISTS absent_ms SimpleAggregateFunction(sum, UInt64) COMMENT 'Milliseconds in which the link was seen to be down or missing' CODEC(T64, ZSTD);
