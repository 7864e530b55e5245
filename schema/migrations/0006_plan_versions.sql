-- oldest-binary: 1
-- A worker of the first release leaves the column out, so its plans get the default.
ALTER TABLE {db}.batch_plans ADD COLUMN IF NOT EXISTS version UInt32 DEFAULT 1 COMMENT 'The version of the rules that turn its messages into rows';
