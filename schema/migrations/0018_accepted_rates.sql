-- oldest-binary: 1
-- This is not links.accepted_bps, since ClickHouse would then refuse the snapshots of an older binary, which leaves it empty.
ALTER TABLE {db}.snapshots ADD COLUMN IF NOT EXISTS accepted_bps Array(UInt64) COMMENT 'The data rate that each link is meant to run at, in bits a second and in the order of links.kind, or 0 if none was accepted';
