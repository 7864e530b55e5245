-- revision: 8
CREATE OR REPLACE VIEW {db}.port_status
(
    fabric String COMMENT 'The fabric''s name',
    guid String COMMENT 'The node''s GUID',
    port UInt8 COMMENT 'The port''s number',
    label String COMMENT 'Its front-panel label, or empty',
    name String COMMENT 'The node''s name',
    host String COMMENT 'The host that owns the node, or empty',
    node_kind String COMMENT 'switch, adapter, aggregation or router, or empty if the port has no link',
    tier UInt8 COMMENT 'The node''s tier, or 0 if the port has no link',
    peer_guid String COMMENT 'The GUID at the cable''s other end, or empty if the snapshot has no link here',
    peer_port UInt8 COMMENT 'The port at the other end, or 0',
    peer_label String COMMENT 'Its front-panel label, or empty',
    peer_name String COMMENT 'The name at the other end',
    peer_tier UInt8 COMMENT 'The tier at the other end',
    kind String COMMENT 'The link''s kind: switch, host or other, or empty',
    watch String COMMENT 'watched, silent if it is no longer heard from, or unwatched if it never was',
    measured_by Nullable(String) COMMENT 'poller or agent',
    last_seen Nullable(DateTime64(3, 'UTC')) COMMENT 'When it was last heard from, to a minute, UTC',
    state String COMMENT 'Down, Init, Armed or Active, or unknown unless it is watched',
    since Nullable(DateTime64(3, 'UTC')) COMMENT 'Since when its state and rate have been as they are, UTC',
    physical_state Nullable(String) COMMENT 'Such as LinkUp, Polling or Disabled. From here on, NULL or empty is unknown',
    link_down_default Nullable(String) COMMENT 'The physical state that it takes when its link is down',
    mtu Nullable(UInt16) COMMENT 'The link''s MTU in bytes',
    mtu_cap Nullable(UInt16) COMMENT 'The port''s largest MTU in bytes',
    lanes Nullable(UInt8) COMMENT 'The active width in lanes',
    lanes_enabled Array(UInt8) COMMENT 'The enabled widths in lanes',
    lanes_supported Array(UInt8) COMMENT 'The supported widths in lanes',
    speed Nullable(String) COMMENT 'The active speed, such as HDR',
    speeds_enabled Array(String) COMMENT 'The enabled speeds, slowest first',
    speeds_supported Array(String) COMMENT 'The supported speeds, slowest first',
    speed_bps Nullable(UInt64) COMMENT 'The rate that the port gives, in bits a second',
    snapshot_lanes Nullable(UInt8) COMMENT 'The link''s width in the snapshot, in lanes',
    snapshot_speed Nullable(String) COMMENT 'The link''s speed in the snapshot',
    capacity_bps Nullable(UInt64) COMMENT 'The link''s data rate in the snapshot, in bits a second',
    former_bps Nullable(UInt64) COMMENT 'The higher data rate that the link once had, in bits a second',
    missing_since Nullable(DateTime64(3, 'UTC')) COMMENT 'When a sweep first lacked the link, UTC',
    snapshot_time Nullable(DateTime64(3, 'UTC')) COMMENT 'When the snapshot took effect, UTC',
    first_seen Nullable(DateTime64(3, 'UTC')) COMMENT 'When it was first heard from, as far back as port states are kept, UTC',
    display_name String COMMENT 'The node''s present name, with its GUID if another node of the fabric has that name too',
    peer_display_name String COMMENT 'The same for the node at the other end, or empty',
    peer_port_guid String COMMENT 'The port GUID at the other end, or empty. The planes of an adapter''s port share one',
    accepted_bps Nullable(UInt64) COMMENT 'The link''s data rate that "topology accept" took as meant, in bits a second',
    lid UInt16 COMMENT 'The port''s base LID in the snapshot, or 0 if it has none or no link',
    peer_lid UInt16 COMMENT 'The same for the other end'
)
AS (
WITH
    {{include "display_name" | indent 4}},
    assumeNotNull((SELECT value FROM {db}.health_thresholds WHERE name = 'silent_seconds')) AS silent_seconds,
    ['SDR', 'DDR', 'QDR', 'FDR10', 'FDR', 'EDR', 'HDR', 'NDR', 'XDR'] AS speed_names,
    ['Sleep', 'Polling', 'Disabled', 'Training', 'LinkUp', 'LinkErrorRecovery', 'PhyTest'] AS physical_names,
    link_end AS
    (
        SELECT
            toString(fabric) AS fabric, e.1.1 AS guid, e.1.2 AS port, e.1 AS near, e.2 AS far,
            kind, lanes, speed, capacity_bps, former_bps, accepted_bps, missing_since, toNullable(valid_from) AS valid_from
        FROM
        (
            SELECT
                *, (src_guid, src_port, src_label, src_name, src_host, src_kind, src_tier, src_port_guid, src_lid) AS a,
                (dst_guid, dst_port, dst_label, dst_name, dst_host, dst_kind, dst_tier, dst_port_guid, dst_lid) AS b
            FROM {db}.links
        )
        ARRAY JOIN [(a, b), (b, a)] AS e
    ),
    -- The latest stretch from each kind of source. A time ahead is a wrong clock's.
    -- The order is packed into one number, since sorting every stretch that is kept would take several times as long.
    by_source AS
    (
        WITH bitShiftLeft(toUInt128(toUnixTimestamp64Milli(p.time)), 48) + toUInt64(toUnixTimestamp64Milli(p.since)) AS rank
        SELECT
            p.fabric AS fabric, p.guid AS guid, port, polled, min(p.since) AS earliest, max(rank) AS newness, argMax(p.period_ms, rank) AS period_ms,
            argMax(p.time, rank) AS time, argMax(p.since, rank) AS since, argMax(p.name, rank) AS name,
            argMax(p.state, rank) AS state, argMax(p.physical_state, rank) AS physical_state, argMax(p.link_down_default, rank) AS link_down_default,
            argMax(p.mtu, rank) AS mtu, argMax(p.mtu_cap, rank) AS mtu_cap,
            argMax(p.width, rank) AS width, argMax(p.widths_enabled, rank) AS widths_enabled, argMax(p.widths_supported, rank) AS widths_supported,
            argMax(p.speed, rank) AS speed, argMax(p.speeds_enabled, rank) AS speeds_enabled, argMax(p.speeds_supported, rank) AS speeds_supported,
            argMax(p.speed_bps, rank) AS speed_bps
        FROM {db}.port_states AS p FINAL
        WHERE p.time < now() + 300
        GROUP BY p.fabric, p.guid, port, polled
    ),
    -- Of the sources that are still heard from, the poller knows more.
    latest AS
    (
        WITH
            now64(3) - p.time < greatest(silent_seconds, 60 + 3 * if(period_ms = 0, 300, period_ms / 1000)) AS is_fresh,
            bitShiftLeft(toUInt128(is_fresh + (is_fresh AND p.polled)), 96) + newness AS rank
        SELECT
            toString(p.fabric) AS fabric, toString(p.guid) AS guid, port, max(is_fresh) AS fresh, min(p.earliest) AS earliest,
            argMax(p.time, rank) AS time, argMax(p.since, rank) AS since, argMax(p.polled, rank) AS polled, argMax(p.name, rank) AS name,
            argMax(p.state, rank) AS state, argMax(p.physical_state, rank) AS physical_state, argMax(p.link_down_default, rank) AS link_down_default,
            argMax(p.mtu, rank) AS mtu, argMax(p.mtu_cap, rank) AS mtu_cap,
            argMax(p.width, rank) AS width, argMax(p.widths_enabled, rank) AS widths_enabled, argMax(p.widths_supported, rank) AS widths_supported,
            argMax(p.speed, rank) AS speed, argMax(p.speeds_enabled, rank) AS speeds_enabled, argMax(p.speeds_supported, rank) AS speeds_supported,
            argMax(p.speed_bps, rank) AS speed_bps
        FROM by_source AS p
        GROUP BY p.fabric, p.guid, port
    )
SELECT
    fabric, guid, port, near.3 AS label, if(l.kind = '', toString(s.name), near.4) AS name, near.5 AS host, near.6 AS node_kind, near.7 AS tier,
    far.1 AS peer_guid, far.2 AS peer_port, far.3 AS peer_label, far.4 AS peer_name, far.7 AS peer_tier, l.kind AS kind,
    multiIf(s.fresh, 'watched', toUnixTimestamp64Milli(s.time) > 0, 'silent', 'unwatched') AS watch,
    if(watch = 'unwatched', NULL, if(s.polled, 'poller', 'agent')) AS measured_by,
    if(watch = 'unwatched', NULL, s.time) AS last_seen,
    if(s.fresh AND s.state > 0, ['Down', 'Init', 'Armed', 'Active'][s.state], 'unknown') AS state,
    if(s.fresh, s.since, NULL) AS since,
    if(s.fresh, nullIf(physical_names[s.physical_state], ''), NULL) AS physical_state,
    nullIf(physical_names[s.link_down_default], '') AS link_down_default,
    if(s.fresh, nullIf(s.mtu, 0), NULL) AS mtu, nullIf(s.mtu_cap, 0) AS mtu_cap,
    if(s.fresh AND s.width > 0, toUInt8(bitPositionsToArray(s.width)[-1]), NULL) AS lanes,
    CAST(bitPositionsToArray(s.widths_enabled), 'Array(UInt8)') AS lanes_enabled,
    CAST(bitPositionsToArray(s.widths_supported), 'Array(UInt8)') AS lanes_supported,
    if(s.fresh AND s.speed > 0, speed_names[bitPositionsToArray(s.speed)[-1] + 1], NULL) AS speed,
    arrayMap(bit -> speed_names[bit + 1], bitPositionsToArray(s.speeds_enabled)) AS speeds_enabled,
    arrayMap(bit -> speed_names[bit + 1], bitPositionsToArray(s.speeds_supported)) AS speeds_supported,
    if(s.fresh, nullIf(s.speed_bps, 0), NULL) AS speed_bps,
    l.lanes AS snapshot_lanes, l.speed AS snapshot_speed, l.capacity_bps AS capacity_bps, l.former_bps AS former_bps,
    l.missing_since AS missing_since, l.valid_from AS snapshot_time, if(watch = 'unwatched', NULL, s.earliest) AS first_seen,
    display_name_of(fabric, guid, name) AS display_name, display_name_of(fabric, peer_guid, peer_name) AS peer_display_name,
    far.8 AS peer_port_guid, l.accepted_bps AS accepted_bps, near.9 AS lid, far.9 AS peer_lid
FROM link_end AS l
FULL JOIN latest AS s USING (fabric, guid, port)
WHERE l.kind != '' OR s.fresh
SETTINGS join_use_nulls = 0
)
COMMENT 'A port as it is now: each end of a link in the latest snapshot, and each other port that is watched'
