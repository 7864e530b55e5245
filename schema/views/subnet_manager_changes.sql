-- revision: 1
CREATE OR REPLACE VIEW {db}.subnet_manager_changes
(
    fabric String COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When a sweep first saw it, UTC',
    change String COMMENT 'What changed: first_seen, missing, conflict, unknown, failover, restarted or recovered',
    guid String COMMENT 'The GUID of the master''s node, or empty if there is no master. Of several, the one with the best claim',
    port_guid String COMMENT 'The GUID of its port, or empty',
    name String COMMENT 'That node''s name',
    lid UInt16 COMMENT 'The master''s LID, or 0',
    priority UInt8 COMMENT 'Its priority, 0 to 15',
    standbys UInt16 COMMENT 'How many subnet managers stood by',
    former_port_guid String COMMENT 'The port GUID of the last one before that was the only master, or empty',
    former_name String COMMENT 'Its node''s name',
    evidence String COMMENT 'What was seen, unless there is one master'
)
AS (
WITH
    number -> if(number = 0, '', concat('0x', leftPad(lower(hex(number)), 16, '0'))) AS guid_text,
    -- ActCount has 32 bits, so a fall from just below 2^32 is a wrap.
    sm_activity < former_master.3 AND former_master.3 < 0xff000000 AS activity_fell
SELECT
    toString(fabric) AS fabric, sm_time AS time,
    multiIf(
        sm_state != 'master', if(sm_state = former_state, '', transform(sm_state, ['none', 'several'], ['missing', 'conflict'], 'unknown')),
        former_state = '', 'first_seen',
        former_master.1 != 0 AND former_master.1 != sm_port_guid, 'failover',
        activity_fell, 'restarted',
        former_state != 'master', 'recovered',
        '') AS change,
    guid_text(sm_guid) AS guid, guid_text(sm_port_guid) AS port_guid, sm_name AS name, sm_lid AS lid, sm_priority AS priority, sm_standbys AS standbys,
    guid_text(former_master.1) AS former_port_guid, former_master.2 AS former_name, sm_evidence AS evidence
FROM
(
    SELECT
        fabric, sm_time, toString(s.sm_state) AS sm_state, sm_evidence, sm_standbys, sm_guid, sm_port_guid, toString(s.sm_name) AS sm_name, sm_lid, sm_priority, sm_activity,
        anyLast(sm_state) OVER earlier AS former_state,
        anyLastIf((sm_port_guid, sm_name, sm_activity), sm_state = 'master') OVER earlier AS former_master
    FROM {db}.topology_sweeps AS s
    WHERE s.sm_state NOT IN ('', 'off')
    WINDOW earlier AS (PARTITION BY fabric ORDER BY sm_time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
WHERE change != ''
)
COMMENT 'A change of a fabric''s subnet manager in the last 30 days'
