-- revision: 2
CREATE OR REPLACE VIEW {db}.link_repairs
(
    fabric String COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the repair was finished, or the new serial number first seen, UTC',
    guid String COMMENT 'The node''s GUID',
    port UInt8 COMMENT 'The port''s number',
    name String COMMENT 'The node''s name at the time',
    peer_guid String COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the other end, or 0',
    peer_name String COMMENT 'The name at the other end',
    source String COMMENT 'operator for "health repaired", or serial for a new serial number',
    note String COMMENT 'What was done',
    author String COMMENT 'The login name of whoever recorded it, or empty',
    display_name String COMMENT 'The node''s present name, with its GUID if another node of the fabric has that name too',
    peer_display_name String COMMENT 'The same for the node at the other end, or empty'
)
AS (
WITH
    {{include "display_name" | indent 4}}
SELECT *, display_name_of(fabric, guid, name) AS display_name, display_name_of(fabric, peer_guid, peer_name) AS peer_display_name
FROM
(
    SELECT toString(fabric) AS fabric, time, guid, port, name, peer_guid, peer_port, peer_name, 'operator' AS source, note, author FROM {db}.repair_log
    UNION ALL
    SELECT fabric, time, guid, port, name, peer_guid, peer_port, peer_name, 'serial', concat('Serial number ', serial, ' took the place of ', former_serial), ''
    FROM
    (
        SELECT *, row_number() OVER (PARTITION BY fabric, guid, port, peer_guid, peer_port, former_serial, serial ORDER BY time) AS occasion
        FROM
        (
            {{include "new_serials" "stays" "true" | indent 12}}
        )
    )
    -- Both ends of a one-piece cable show the change, each when it is read. The same change can come again later.
    ORDER BY time, guid, port
    LIMIT 1 BY fabric, least((guid, port), (peer_guid, peer_port)), greatest((guid, port), (peer_guid, peer_port)), former_serial, serial, occasion
)
)
COMMENT 'A repair of a link, from which link_health counts its errors anew. It is listed at one end'
