-- oldest-binary: 1
CREATE TABLE IF NOT EXISTS {db}.topology_sweeps
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the sweep ended, UTC',
    every_s UInt32 COMMENT 'Seconds between sweeps',
    failure String COMMENT 'Why it failed or was refused, or empty'
)
ENGINE = MergeTree
ORDER BY (fabric, time)
TTL toDate(time) + toIntervalDay(30)
COMMENT 'Each run of ibnetdiscover by "topology watch"';

CREATE TABLE IF NOT EXISTS {db}.multicast_groups
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') DEFAULT now64(3) COMMENT 'When the list was loaded, UTC',
    mgids Array(String) COMMENT 'Each group''s GID',
    mtus Array(UInt16) COMMENT 'Its MTU in bytes',
    broadcasts Array(Bool) COMMENT 'Whether it is an IPoIB broadcast group'
)
ENGINE = ReplacingMergeTree(time)
ORDER BY fabric
COMMENT 'Each fabric''s multicast groups, as last loaded';

CREATE TABLE IF NOT EXISTS {db}.mute_log
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    guid String COMMENT 'The node''s GUID, or empty for the whole fabric',
    port UInt8 COMMENT 'The port''s number, or 0 for all',
    finding String COMMENT 'The kind of finding, or empty for all',
    name String COMMENT 'The node''s name',
    time DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'When it was set, UTC',
    until DateTime('UTC') COMMENT 'When it ends, UTC',
    reason String COMMENT 'Why'
)
ENGINE = MergeTree
ORDER BY time
COMMENT 'Every mute that was set or ended. Query health_mutes';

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
COMMENT 'A mute that is in force';

CREATE TABLE IF NOT EXISTS {db}.threshold_log
(
    name String COMMENT 'The threshold''s name',
    time DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'When it was set, UTC',
    value Nullable(Float64) COMMENT 'Its value, in the unit that its meaning gives, or NULL for the default'
)
ENGINE = MergeTree
ORDER BY (name, time)
COMMENT 'Every change of a threshold. Query health_thresholds';

CREATE OR REPLACE VIEW {db}.health_thresholds
(
    name String COMMENT 'The threshold''s name',
    value Float64 COMMENT 'Its value, in the unit that its meaning gives',
    preset Float64 COMMENT 'Its default',
    meaning String COMMENT 'What it is, and why the default is what it is'
)
AS (
SELECT name, coalesce(chosen, preset) AS value, preset, meaning
FROM
(
    SELECT d.1 AS name, toFloat64(d.2) AS preset, d.3 AS meaning
    FROM system.one
    ARRAY JOIN [
        ('bit_error_rate_12m', 1e-14, 'Symbol errors a bit, over 12 minutes. The limit in NVIDIA''s UFM'),
        ('bit_error_rate_125m', 1e-15, 'Symbol errors a bit, over 125 minutes. The limit in NVIDIA''s UFM'),
        ('bit_error_rate_critical', 1e-12, 'Symbol errors a bit, over 12 minutes, that are critical: 100 times the limit'),
        ('SymbolErrorCounter', 3., 'The fewest errors that make a rate. On a slow link, one would pass the limits'),
        ('LinkErrorRecoveryCounter', 3., 'Recoveries an hour. Each stalls the link, and one may be a touched cable'),
        ('PortRcvErrors', 10., 'Bad packets an hour. Each is sent again from end to end'),
        ('PortRcvRemotePhysicalErrors', 10., 'Packets an hour that an earlier hop marked as bad'),
        ('LocalLinkIntegrityErrors', 1., 'Events an hour. One is already a burst of errors'),
        ('ExcessiveBufferOverrunErrors', 1., 'Events an hour. Flow control should allow none'),
        ('PortXmitDiscards', 100., 'Discards an hour. A few follow any change of routes'),
        ('VL15Dropped', 100., 'Management packets dropped an hour. They have no flow control, and a few are retried unnoticed'),
        ('PortXmitConstraintErrors', 10., 'Outbound partition-key or raw-packet violations an hour. A few follow a change of partitions'),
        ('PortRcvConstraintErrors', 10., 'Inbound partition-key or raw-packet violations an hour'),
        ('SyncHeaderErrorCounter', 10., 'Bad block headers an hour, as for bad packets'),
        ('UnknownBlockCounter', 10., 'Unknown blocks an hour, as for bad packets'),
        ('PortFECUncorrectableBlockCounter', 10., 'Blocks an hour that error correction could not mend, as for bad packets'),
        ('LinkDownedCounter', 2., 'Times an hour that a link goes down. Once is a reseated cable'),
        ('not_active_seconds', 120., 'Seconds in Init or Armed: many sweeps of a subnet manager'),
        ('silent_seconds', 180., 'Seconds unheard, or three polling intervals and a minute if longer'),
        ('xmit_wait_tick_ns', 4., 'Nanoseconds in a tick of PortXmitWait. It depends on the device, so this default is a guess'),
        ('congested_share', 0.1, 'The share of 10 minutes spent waiting to send, from which jobs notice'),
        ('uneven_utilization', 0.8, 'The 10-minute utilization from which a link would gain by sharing its load'),
        ('uneven_ratio', 4., 'How many times the mean of its parallel links that must be. Static routes commonly give 2')
    ] AS d
) AS presets
LEFT JOIN (SELECT name, argMax(tuple(value), time).1 AS chosen FROM {db}.threshold_log GROUP BY name) AS settings USING name
)
COMMENT 'A threshold of link_health. "ibscope health thresholds" changes one';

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
    snapshot_time Nullable(DateTime64(3, 'UTC')) COMMENT 'When the snapshot took effect, UTC'
)
AS (
WITH
    (SELECT value FROM {db}.health_thresholds WHERE name = 'silent_seconds') AS silent_seconds,
    ['SDR', 'DDR', 'QDR', 'FDR10', 'FDR', 'EDR', 'HDR', 'NDR', 'XDR'] AS speed_names,
    ['Sleep', 'Polling', 'Disabled', 'Training', 'LinkUp', 'LinkErrorRecovery', 'PhyTest'] AS physical_names,
    link_end AS
    (
        SELECT
            toString(fabric) AS fabric, e.1.1 AS guid, e.1.2 AS port, e.1 AS near, e.2 AS far,
            kind, lanes, speed, capacity_bps, former_bps, missing_since, toNullable(valid_from) AS valid_from
        FROM
        (
            SELECT
                *, (src_guid, src_port, src_label, src_name, src_host, src_kind, src_tier) AS a,
                (dst_guid, dst_port, dst_label, dst_name, dst_host, dst_kind, dst_tier) AS b
            FROM {db}.links
        )
        ARRAY JOIN [(a, b), (b, a)] AS e
    ),
    -- Of the sources that are still heard from, the poller knows more. A time ahead is a wrong clock's.
    latest AS
    (
        SELECT *
        FROM
        (
            SELECT
                toString(s.fabric) AS fabric, toString(s.guid) AS guid, s.* EXCEPT (fabric, guid),
                now64(3) - time < greatest(silent_seconds, 60 + 3 * if(period_ms = 0, 300, period_ms / 1000)) AS fresh
            FROM {db}.port_states AS s FINAL
            WHERE time < now() + 300
        )
        ORDER BY fresh DESC, fresh AND polled DESC, time DESC, since DESC
        LIMIT 1 BY fabric, guid, port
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
    l.missing_since AS missing_since, l.valid_from AS snapshot_time
FROM link_end AS l
FULL JOIN latest AS s USING (fabric, guid, port)
WHERE l.kind != '' OR s.fresh
SETTINGS join_use_nulls = 0
)
COMMENT 'A port as it is now: each end of a link in the latest snapshot, and each other port that is watched';
