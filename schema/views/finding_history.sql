-- revision: 1
-- Each change holds its episode whole, so the last one is the episode.
-- An open episode is stored again every day, so of older rounds only the closings are needed.
CREATE OR REPLACE VIEW {db}.finding_history
(
    fabric String COMMENT 'The fabric''s name',
    finding String COMMENT 'Its kind when it was at its worst, or not_recorded for a time in which no findings loop ran',
    severity Enum8('info' = 0, 'unknown' = 1, 'warning' = 2, 'critical' = 3) COMMENT 'The worst that it reached',
    guid String COMMENT 'The GUID of the node that it is about, or empty if it is about the fabric',
    port UInt8 COMMENT 'The port''s number. A finding about several links names one of them',
    opened DateTime64(3, 'UTC') COMMENT 'When it opened, UTC',
    closed Nullable(DateTime64(3, 'UTC')) COMMENT 'When it was first seen to be over, UTC, or NULL while it is open',
    label String COMMENT 'The port''s front-panel label, or empty',
    name String COMMENT 'The node''s name at the time',
    peer_guid String COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the other end, or 0',
    peer_label String COMMENT 'Its front-panel label, or empty',
    peer_name String COMMENT 'The name at the other end',
    host String COMMENT 'The host at either end, or empty',
    evidence String COMMENT 'What was seen when it was at its worst',
    next_step String COMMENT 'What to do about that',
    kinds Array(String) COMMENT 'Every kind that it has stood for. Only a bad cable has several',
    returns UInt32 COMMENT 'How often it went and came back before it closed',
    muted Bool COMMENT 'Whether a mute covered it all the time',
    key String COMMENT 'Its key in link_health when it was at its worst',
    episode String COMMENT 'Its id, which its notices carry too',
    display_name String COMMENT 'The node''s present name, with its GUID if another node of the fabric has that name too',
    peer_display_name String COMMENT 'The same for the node at the other end, or empty'
)
AS (
WITH
    {{include "display_name" | indent 4}},
    episodes AS
    (
        SELECT
            toString(c.fabric) AS fabric, toString(c.finding) AS finding, toString(c.severity) AS severity, c.guid AS guid, c.port AS port,
            fromUnixTimestamp64Milli(c.opened_ms, 'UTC') AS opened, fromUnixTimestamp64Milli(nullIf(c.closed_ms, 0), 'UTC') AS closed,
            c.label AS label, c.name AS name, c.peer_guid AS peer_guid, c.peer_port AS peer_port, c.peer_label AS peer_label, c.peer_name AS peer_name,
            c.host AS host, c.evidence AS evidence, c.next_step AS next_step, CAST(c.kinds, 'Array(String)') AS kinds, c.returns AS returns,
            c.muted AS muted, c.key AS key, c.episode AS episode, c.absorbed AS absorbed
        FROM {db}.finding_rounds
        ARRAY JOIN changes AS c
        WHERE c.closed_ms != 0 OR time > (SELECT argMax(time, number) FROM {db}.finding_rounds) - INTERVAL 2 DAY
        ORDER BY number DESC
        LIMIT 1 BY c.episode
    ),
    gaps AS
    (
        SELECT assumeNotNull(gap_from) AS began, toNullable(time) AS ended FROM {db}.finding_rounds WHERE gap_from IS NOT NULL
        UNION ALL
        SELECT argMax(time, number), NULL FROM {db}.finding_rounds HAVING count() > 0 AND argMax(due_by, number) < now64(3)
    )
SELECT
    fabric, finding, CAST(h.severity, 'Enum8(\'info\' = 0, \'unknown\' = 1, \'warning\' = 2, \'critical\' = 3)') AS severity, guid, port, opened, closed,
    label, name, peer_guid, peer_port, peer_label, peer_name, host, evidence, next_step, kinds, returns, toBool(muted) AS muted, key, episode,
    display_name_of(fabric, guid, name) AS display_name, display_name_of(fabric, peer_guid, peer_name) AS peer_display_name
FROM
(
    SELECT * FROM episodes WHERE NOT absorbed
    UNION ALL
    SELECT
        fabric, 'not_recorded', 'unknown', '', 0, began, ended, '', '', '', 0, '', '', '',
        'No findings loop ran, so what came and went in this time is not known', 'Keep "ibscope findings" or "ibscope up" running',
        ['not_recorded'], 0, false, concat(fabric, '/not_recorded'), concat(fabric, '/not_recorded/', toString(toUnixTimestamp64Milli(began))), false
    FROM gaps
    CROSS JOIN (SELECT toString(fabric) AS fabric, min(valid_from) AS known_from FROM {db}.snapshots GROUP BY fabric) AS fabrics
    WHERE coalesce(ended > known_from, true)
) AS h
)
COMMENT 'A finding from its opening to its closing, or a time in which none was recorded'
