-- oldest-binary: 1
-- An older binary leaves all of these empty, so its snapshot has no moves.
ALTER TABLE {db}.snapshots
ADD COLUMN IF NOT EXISTS `moves.was_guid` Array(UInt64) COMMENT 'Each cable that has left its ports, until that is accepted: the node GUID at the end of the lower tier, where it belongs',
ADD COLUMN IF NOT EXISTS `moves.was_port` Array(UInt8) COMMENT 'That port''s number',
ADD COLUMN IF NOT EXISTS `moves.was_name` Array(String) COMMENT 'That node''s name',
ADD COLUMN IF NOT EXISTS `moves.was_peer_guid` Array(UInt64) COMMENT 'The node GUID where its other end belongs',
ADD COLUMN IF NOT EXISTS `moves.was_peer_port` Array(UInt8) COMMENT 'That port''s number',
ADD COLUMN IF NOT EXISTS `moves.was_peer_name` Array(String) COMMENT 'That node''s name',
ADD COLUMN IF NOT EXISTS `moves.guid` Array(UInt64) COMMENT 'The node GUID at one end now, or 0 if the cable is not found and another has taken its port',
ADD COLUMN IF NOT EXISTS `moves.port` Array(UInt8) COMMENT 'That port''s number, or 0',
ADD COLUMN IF NOT EXISTS `moves.peer_guid` Array(UInt64) COMMENT 'The node GUID at the other end now, or 0',
ADD COLUMN IF NOT EXISTS `moves.peer_port` Array(UInt8) COMMENT 'That port''s number, or 0',
ADD COLUMN IF NOT EXISTS `moves.since_ms` Array(Int64) COMMENT 'When a sweep first saw the move, in Unix milliseconds';
