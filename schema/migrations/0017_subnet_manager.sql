-- oldest-binary: 1
ALTER TABLE {db}.topology_sweeps
ADD COLUMN IF NOT EXISTS unanswered_links UInt32 COMMENT 'How many links may be there, though their far ends did not answer',
ADD COLUMN IF NOT EXISTS sm_state LowCardinality(String) COMMENT 'The subnet manager: master, none, several or unknown. Empty if the watcher has no way to ask, and off if it was told not to',
ADD COLUMN IF NOT EXISTS sm_time DateTime64(3, 'UTC') COMMENT 'When the subnet managers were asked, UTC',
ADD COLUMN IF NOT EXISTS sm_evidence String COMMENT 'What was seen, unless there is one master',
ADD COLUMN IF NOT EXISTS sm_standbys UInt16 COMMENT 'How many subnet managers stand by',
ADD COLUMN IF NOT EXISTS sm_guid UInt64 COMMENT 'The GUID of the master''s node, or 0',
ADD COLUMN IF NOT EXISTS sm_port_guid UInt64 COMMENT 'That of its port, or 0',
ADD COLUMN IF NOT EXISTS sm_name LowCardinality(String) COMMENT 'That node''s name',
ADD COLUMN IF NOT EXISTS sm_lid UInt16 COMMENT 'The master''s LID',
ADD COLUMN IF NOT EXISTS sm_priority UInt8 COMMENT 'Its priority, 0 to 15',
ADD COLUMN IF NOT EXISTS sm_activity UInt32 COMMENT 'Its ActCount, which counts up from when it started';
