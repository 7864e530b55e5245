-- revision: 1
CREATE OR REPLACE VIEW {db}.health_mutes
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    guid String COMMENT 'The node''s GUID, or empty for the whole fabric',
    port UInt8 COMMENT 'The port''s number, or 0 for all',
    finding String COMMENT 'The kind of finding, or empty for all',
    name String COMMENT 'The node''s name',
    until DateTime('UTC') COMMENT 'When it ends, UTC',
    reason String COMMENT 'Why'
)
AS (
SELECT fabric, guid, port, finding, argMax(m.name, time) AS name, argMax(m.until, time) AS until, argMax(m.reason, time) AS reason
FROM {db}.mute_log AS m
GROUP BY fabric, guid, port, finding
HAVING until > now()
)
COMMENT 'A mute that is in force'
