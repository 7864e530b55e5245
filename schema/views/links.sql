-- revision: 5
CREATE OR REPLACE VIEW {db}.links
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    src_guid String COMMENT 'The node GUID at one end',
    src_port UInt8 COMMENT 'Its port''s number',
    src_label String COMMENT 'Its port''s front-panel label, or empty',
    src_name String COMMENT 'Its name',
    src_host String COMMENT 'The host that owns it, or empty',
    src_tier UInt8 COMMENT 'Its tier: 0 for an adapter, 1 for a leaf switch',
    dst_guid String COMMENT 'The node GUID at the other end',
    dst_port UInt8 COMMENT 'Its port''s number',
    dst_label String COMMENT 'Its port''s front-panel label, or empty',
    dst_name String COMMENT 'Its name',
    dst_host String COMMENT 'The host that owns it, or empty',
    dst_tier UInt8 COMMENT 'Its tier: 0 for an adapter, 1 for a leaf switch',
    kind String COMMENT 'The link''s kind: switch, host or other',
    lanes Nullable(UInt8) COMMENT 'The width in lanes, or NULL if unknown',
    speed Nullable(String) COMMENT 'The speed, such as HDR, or NULL if unknown',
    capacity_bps Nullable(UInt64) COMMENT 'The data rate of each direction in bits a second, or NULL if unknown',
    former_bps Nullable(UInt64) COMMENT 'The higher data rate that it once had, in bits a second, until the drop is accepted',
    missing_since Nullable(DateTime64(3, 'UTC')) COMMENT 'When a sweep first lacked it, UTC, until that is accepted',
    src_kind String COMMENT 'The kind of node at one end: switch, adapter, aggregation or router',
    dst_kind String COMMENT 'The kind of node at the other end',
    snapshot UInt32 COMMENT 'The snapshot''s id',
    valid_from DateTime64(3, 'UTC') COMMENT 'When the snapshot took effect, UTC',
    src_display_name String COMMENT 'The name at one end, with its GUID if another node of the fabric has that name too',
    dst_display_name String COMMENT 'The same for the other end',
    src_port_guid String COMMENT 'The port GUID at one end. A switch''s ports share one, and so do the planes of an adapter''s port',
    dst_port_guid String COMMENT 'The same for the other end',
    accepted_bps Nullable(UInt64) COMMENT 'The data rate that "topology accept" took as meant, in bits a second, or NULL',
    src_lid UInt16 COMMENT 'The base LID at one end, or 0 if it has none. A switch''s ports share one',
    dst_lid UInt16 COMMENT 'The same for the other end'
)
AS (
WITH
    {{include "display_name" | indent 4}},
    current AS
    (
        SELECT * FROM {db}.snapshots
        WHERE id GLOBAL IN (SELECT argMax(id, (valid_from, id)) FROM {db}.snapshots GROUP BY fabric)
        -- Two loads at once can both insert an id, and the first one counts.
        ORDER BY id, loaded_at
        LIMIT 1 BY id
    ),
    node AS
    (
        SELECT id, guid, name, host, tier, if(aggregation, 'aggregation', node_kind) AS kind FROM current
        ARRAY JOIN
            `nodes.guid` AS guid, `nodes.name` AS name, `nodes.host` AS host, `nodes.tier` AS tier,
            `nodes.kind` AS node_kind, `nodes.aggregation` AS aggregation
    ),
    link AS
    (
        SELECT id, fabric, valid_from, ends[1] AS src, ends[2] AS dst, kind, lanes, speed, capacity_bps, former_bps, missing_ms, accepted FROM current
        ARRAY JOIN
            arraySplit((e, i) -> i % 2, arrayZip(`ends.guid`, `ends.port`, `ends.label`, `ends.port_guid`, `ends.lid`), arrayEnumerate(`ends.guid`)) AS ends,
            `links.kind` AS kind, `links.lanes` AS lanes, `links.speed` AS speed, `links.capacity_bps` AS capacity_bps,
            `links.former_bps` AS former_bps, `links.missing_since_ms` AS missing_ms,
            arrayResize(accepted_bps, length(`links.kind`)) AS accepted
    )
SELECT
    l.fabric AS fabric,
    concat('0x', leftPad(lower(hex(s.guid)), 16, '0')) AS src_guid, l.src.2 AS src_port, l.src.3 AS src_label,
    s.name AS src_name, s.host AS src_host, s.tier AS src_tier,
    concat('0x', leftPad(lower(hex(d.guid)), 16, '0')) AS dst_guid, l.dst.2 AS dst_port, l.dst.3 AS dst_label,
    d.name AS dst_name, d.host AS dst_host, d.tier AS dst_tier,
    l.kind AS kind, nullIf(l.lanes, 0) AS lanes, nullIf(l.speed, '') AS speed, nullIf(l.capacity_bps, 0) AS capacity_bps,
    nullIf(l.former_bps, 0) AS former_bps, if(l.missing_ms = 0, NULL, fromUnixTimestamp64Milli(l.missing_ms, 'UTC')) AS missing_since,
    s.kind AS src_kind, d.kind AS dst_kind, l.id AS snapshot, l.valid_from AS valid_from,
    display_name_of(fabric, src_guid, src_name) AS src_display_name, display_name_of(fabric, dst_guid, dst_name) AS dst_display_name,
    concat('0x', leftPad(lower(hex(l.src.4)), 16, '0')) AS src_port_guid, concat('0x', leftPad(lower(hex(l.dst.4)), 16, '0')) AS dst_port_guid,
    nullIf(l.accepted, 0) AS accepted_bps, l.src.5 AS src_lid, l.dst.5 AS dst_lid
FROM link AS l
JOIN node AS s ON s.id = l.id AND s.guid = l.src.1
JOIN node AS d ON d.id = l.id AND d.guid = l.dst.1
)
COMMENT 'A cable in its fabric''s latest snapshot. Each has one row'
