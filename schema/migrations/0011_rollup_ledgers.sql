-- oldest-binary: 1
-- A worker looks for a batch in the rollups by its number. When partitions are added, two of them add to a port's
-- minute and hour, each with its own numbers, so their rows must not be merged.
ALTER TABLE {db}.rollup_minutes
ADD COLUMN IF NOT EXISTS ledger UInt32 COMMENT 'Stands for the topic and partition that last_batch counts in. The first release left it at 0' CODEC(ZSTD),
MODIFY ORDER BY (toStartOfHour(time), src_guid, src_port, fabric, dst_guid, dst_port, kind, source, observer, time, ledger);

ALTER TABLE {db}.rollup_hours
ADD COLUMN IF NOT EXISTS ledger UInt32 COMMENT 'Stands for the topic and partition that last_batch counts in. The first release left it at 0' CODEC(ZSTD),
MODIFY ORDER BY (toStartOfDay(time), src_guid, src_port, fabric, dst_guid, dst_port, kind, source, observer, time, ledger);
