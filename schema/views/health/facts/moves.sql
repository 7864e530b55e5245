-- revision: 1
-- A row for each cable that has left its ports, in each fabric's latest snapshot. It has the columns that place a finding.
-- A cable that is nowhere to be found is placed where it was.
WITH number -> concat('0x', leftPad(lower(hex(number)), 16, '0')) AS guid_text
SELECT
    toString(fabric) AS fabric, now_guid != 0 AS is_found,
    guid_text(if(is_found, now_guid, was_guid)) AS guid, if(is_found, now_port, was_port) AS port, '' AS label,
    if(is_found, now_name, was_name) AS name,
    guid_text(if(is_found, now_peer_guid, was_peer_guid)) AS peer_guid, if(is_found, now_peer_port, was_peer_port) AS peer_port, '' AS peer_label,
    if(is_found, now_peer_name, was_peer_name) AS peer_name,
    concat(guid_text(was_guid), '/', toString(was_port)) AS home_end,
    concat(was_name, ' [', toString(was_port), '] - ', was_peer_name, ' [', toString(was_peer_port), ']') AS home,
    fromUnixTimestamp64Milli(since_ms, 'UTC') AS moved_at
FROM
(
    SELECT * FROM {db}.snapshots
    WHERE id GLOBAL IN (SELECT argMax(id, (valid_from, id)) FROM {db}.snapshots GROUP BY fabric)
    -- Two loads at once can both insert an id, and the first one counts.
    ORDER BY id, loaded_at
    LIMIT 1 BY id
)
ARRAY JOIN
    `moves.guid` AS now_guid, `moves.port` AS now_port, `moves.peer_guid` AS now_peer_guid, `moves.peer_port` AS now_peer_port,
    `moves.was_guid` AS was_guid, `moves.was_port` AS was_port, `moves.was_name` AS was_name, `moves.since_ms` AS since_ms,
    `moves.was_peer_guid` AS was_peer_guid, `moves.was_peer_port` AS was_peer_port, `moves.was_peer_name` AS was_peer_name,
    arrayMap(node -> `nodes.name`[indexOf(`nodes.guid`, node)], `moves.guid`) AS now_name,
    arrayMap(node -> `nodes.name`[indexOf(`nodes.guid`, node)], `moves.peer_guid`) AS now_peer_name
