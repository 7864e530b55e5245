-- oldest-binary: 1
-- The steps up to "facts" add to each row of port_status what follows from a wider circle: the port,
-- its link, its node, host and segment, and the node at the far end.
-- Each candidate is (applies, finding, severity, scope, since, evidence, next step). Candidates with one
-- finding and scope become one row, in whose evidence {n} is how many they were.
CREATE OR REPLACE VIEW {db}.link_health
(
    fabric String COMMENT 'The fabric''s name',
    severity Enum8('info' = 0, 'unknown' = 1, 'warning' = 2, 'critical' = 3) COMMENT 'How bad it is. Sort by it descending for worst first',
    finding String COMMENT 'Its kind, such as link_down or symbol_errors',
    guid String COMMENT 'The GUID of the node that it is about, or empty if it is about the fabric',
    port UInt8 COMMENT 'The port''s number. A finding about several links names one of them',
    label String COMMENT 'Its front-panel label, or empty',
    name String COMMENT 'The node''s name',
    peer_guid String COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the other end, or 0',
    peer_label String COMMENT 'Its front-panel label, or empty',
    peer_name String COMMENT 'The name at the other end',
    since Nullable(DateTime('UTC')) COMMENT 'When it began, or the start of the time that was looked at if it is older, UTC',
    evidence String COMMENT 'What was seen',
    next_step String COMMENT 'What to do',
    muted Bool COMMENT 'Whether a mute covers it',
    muted_until Nullable(DateTime('UTC')) COMMENT 'When that mute ends, UTC',
    mute_reason String COMMENT 'Its reason, or empty'
)
AS (
WITH
    ['SDR', 'DDR', 'QDR', 'FDR10', 'FDR', 'EDR', 'HDR', 'NDR', 'XDR'] AS speed_names,
    [2, 4, 8, 10, 150 / 11, 25, 50, 100, 200] AS lane_gbps,
    -- Errors in an interval in which the link went down come from its training again.
    errors AS
    (
        SELECT
            toString(fabric) AS fabric, toString(guid) AS guid, port,
            groupArrayIf((counter, in_hour, first_in_hour), in_hour > 0) AS hour_errors,
            sumIf(in_12m, counter = 'SymbolErrorCounter') AS symbols_12m, sumIf(in_125m, counter = 'SymbolErrorCounter') AS symbols_125m,
            minIf(first, counter = 'SymbolErrorCounter') AS symbols_since,
            sumIf(in_hour, counter = 'LinkDownedCounter') AS downs, minIf(first_in_hour, counter = 'LinkDownedCounter') AS downs_since,
            arraySort(groupArrayIf(counter, stuck)) AS stuck_counters, minIf(stuck_from, stuck) AS stuck_since
        FROM
        (
            SELECT
                fabric, guid, port, toString(counter) AS counter,
                sumIf(counted, time > now() - 720) AS in_12m, sumIf(counted, time > now() - 3600) AS in_hour, sum(counted) AS in_125m,
                minIf(time, counted > 0) AS first, minIf(time, counted > 0 AND time > now() - 3600) AS first_in_hour,
                argMax(saturated, time) AND max(time) > now() - 360 - max(seconds) AS stuck, minIf(time, saturated) AS stuck_from
            FROM
            (
                SELECT
                    *, counter = 'LinkDownedCounter' AND increase > 0 AS went_down,
                    if(max(went_down) OVER (PARTITION BY fabric, guid, port, time) AND NOT went_down, 0, increase) AS counted
                FROM {db}.port_errors
                WHERE time > now() - INTERVAL 125 MINUTE AND guid != ''
            )
            GROUP BY fabric, guid, port, counter
        )
        GROUP BY fabric, guid, port
    ),
    -- The last ten minutes that are over, if samples cover at least two of them. Choosing sources is slow,
    -- and a mean passes no threshold that every part of it is well below, so only nodes with such a part are read.
    usage AS
    (
        SELECT
            toString(fabric) AS fabric, toString(src_guid) AS guid, src_port AS port,
            sum(bytes) * 8 / sum(capacity_bps * seconds) AS load,
            sum(xmit_wait_ticks) / sumIf(seconds, xmit_wait_ticks IS NOT NULL) AS waits_per_second,
            min(time) AS usage_since
        FROM {db}.link_usage
        WHERE time >= toStartOfMinute(now()) - 600 AND time < toStartOfMinute(now()) AND src_guid GLOBAL IN
        (
            SELECT src_guid FROM {db}.rollup_minutes
            WHERE time >= toStartOfMinute(now()) - 600 AND (peak_utilization >= 0.9 * limit_of['uneven_utilization']
                OR wait_ms > 0 AND xmit_wait_ticks * limit_of['xmit_wait_tick_ns'] / 1e6 >= 0.5 * limit_of['congested_share'] * wait_ms)
        )
        GROUP BY fabric, guid, port
        HAVING sum(seconds) >= 120
    ),
    by_link AS
    (
        SELECT
            *,
            if(peer_guid = '', (guid, port), least((guid, port), (peer_guid, peer_port))) AS link_key,
            -- A host's link is judged from its switch, and any other from its first end.
            if(kind = 'host' AND tier != peer_tier, tier > 0, (guid, port) = link_key) AS speaks_for_link,
            max(state IN ('Init', 'Armed', 'Active')) OVER link AS link_up,
            minIf(since, state = 'Down') OVER link AS down_since,
            (down_since IS NOT NULL AND coalesce(maxIf(last_seen, state = 'Down') OVER link >= maxIf(since, state NOT IN ('Down', 'unknown')) OVER link, true))
                OR (missing_since IS NOT NULL AND coalesce(maxIf(last_seen, state = 'Active') OVER link < missing_since + 120, true)) AS link_out,
            coalesce(least(down_since, missing_since), down_since, missing_since) AS out_since,
            max(physical_state = 'Disabled') OVER link AS link_disabled,
            minIf(since, state IN ('Init', 'Armed')) OVER link AS not_active_since,
            max(downs) OVER link AS link_downs, minIf(downs_since, downs > 0) OVER link AS link_downs_since,
            -- A bad cable counts at both ends, and an adapter that starts again has forgotten.
            kind = 'host' AND maxIf(watch = 'watched', node_kind = 'adapter') OVER link
                AND sumIf(downs, node_kind = 'adapter') OVER link = 0 AS adapter_forgot,
            min(mtu) OVER link AS link_mtu, max(since) OVER link AS link_since,
            coalesce(min(lanes) OVER link, snapshot_lanes) AS link_lanes, coalesce(min(speed) OVER link, snapshot_speed) AS link_speed,
            coalesce(min(speed_bps) OVER link, capacity_bps) AS link_bps,
            countIf(notEmpty(lanes_enabled)) OVER link = 2 AS both_ends_told,
            arrayMax(groupArrayIntersect(lanes_enabled) OVER link) AS enabled_lanes,
            arrayMax(arrayMap(s -> indexOf(speed_names, s), groupArrayIntersect(speeds_enabled) OVER link)) AS enabled_speed,
            enabled_lanes * lane_gbps[enabled_speed] * 1e9 AS enabled_bps,
            max(host) OVER link AS link_host
        FROM {db}.port_status AS p
        LEFT JOIN errors USING (fabric, guid, port)
        LEFT JOIN usage USING (fabric, guid, port)
        WINDOW link AS (PARTITION BY fabric, link_key)
    ),
    by_node AS
    (
        SELECT
            *,
            node_kind = 'switch' AND NOT max(watch = 'watched' AND missing_since IS NULL) OVER node
                AND max(link_out) OVER node AND NOT maxIf(link_up AND NOT link_out, kind = 'switch') OVER node AS node_dead,
            countIf(kind != '') OVER node AS node_links,
            countIf(speaks_for_link) OVER whole_host AS host_links,
            link_host != '' AND host_links > 1 AND min(link_out) OVER whole_host AS host_out,
            link_host != '' AND host_links > 1 AND min(link_downs > 0) OVER whole_host AS host_went_down,
            maxIf(link_bps, NOT link_out) OVER segment AS segment_bps,
            countIf(load IS NOT NULL AND NOT link_out) OVER segment AS segment_links,
            (sumIf(load, NOT link_out) OVER segment - load) / (segment_links - 1) AS segment_others,
            countIf(load IS NOT NULL AND NOT link_out AND peer_tier > tier) OVER node AS uplinks,
            (sumIf(load, NOT link_out AND peer_tier > tier) OVER node - load) / (uplinks - 1) AS uplink_others,
            topKIf(1)(link_mtu, link_mtu IS NOT NULL AND kind != 'other') OVER whole_fabric[1] AS usual_mtu,
            countIf(watch = 'silent') OVER whole_fabric >= 0.9 * countIf(watch != 'unwatched') OVER whole_fabric AS fabric_silent
        FROM by_link
        WINDOW
            node AS (PARTITION BY fabric, guid), whole_host AS (PARTITION BY fabric, link_host),
            segment AS (PARTITION BY fabric, guid, peer_guid), whole_fabric AS (PARTITION BY fabric)
    ),
    facts AS
    (
        SELECT *, max(node_dead) OVER (PARTITION BY fabric, link_key) AS at_dead_switch, speed_names[enabled_speed] AS enabled_speed_name
        FROM by_node
    ),
    (SELECT mapFromArrays(groupArray(name), groupArray(value)) FROM {db}.health_thresholds) AS limit_of,
    (SELECT groupArray((toString(fabric), guid, port, finding, until, reason)) FROM {db}.health_mutes) AS mutes,
    (SELECT groupArray((toString(fabric), mgid, mtu, broadcast)) FROM
        (
            SELECT fabric, min(id) AS mgid, mtu, broadcast FROM {db}.multicast_groups FINAL
            ARRAY JOIN mgids AS id, mtus AS mtu, broadcasts AS broadcast
            GROUP BY fabric, mtu, broadcast
        )) AS groups,
    'Array(Tuple(applies Nullable(UInt8), finding String, severity String, scope String, since Nullable(DateTime64(3)), evidence Nullable(String), next_step String))' AS candidates_type,
    'Reseat and clean the cable at both ends. If that does not help, replace it' AS mend_cable,
    candidate AS
    (
        WITH
            concat(guid, '/', toString(port)) AS this_end,
            kind != '' AND NOT link_out AND NOT at_dead_switch AS in_use,
            speaks_for_link AND kind != '' AND NOT at_dead_switch AS this_link,
            symbols_12m / (720 * link_bps) AS ber_12m, symbols_125m / (7500 * link_bps) AS ber_125m,
            symbols_12m >= limit_of['SymbolErrorCounter'] AND coalesce(ber_12m > limit_of['bit_error_rate_12m'], true) AS bad_lately,
            symbols_125m >= limit_of['SymbolErrorCounter'] AND ber_125m > limit_of['bit_error_rate_125m'] AS bad_for_long,
            if(bad_lately, ber_12m, ber_125m) AS ber,
            adapter_forgot OR host_went_down AS rebooted,
            waits_per_second * limit_of['xmit_wait_tick_ns'] / 1e9 AS wait_share,
            -- The margin is for agents that give FDR's data rate rounded.
            both_ends_told AND link_bps < 0.98 * enabled_bps AS below_enabled,
            link_bps < 0.98 * greatest(coalesce(capacity_bps, 0), coalesce(former_bps, 0)) AS below_past,
            -- Splitting a port leaves two lanes, and only at XDR one.
            link_lanes = 1 AND link_speed != 'XDR' AS one_lane,
            both_ends_told AND link_lanes < 4 AND NOT one_lane AS is_split,
            kind = 'switch' AND NOT is_split AND link_bps < 0.7 * segment_bps AS below_segment,
            arrayFirst(g -> g.1 = fabric AND g.3 > coalesce(link_mtu, 65535), arrayReverseSort(g -> (g.4, g.3), groups)) AS barred_group,
            load >= limit_of['uneven_utilization'] AND in_use AND kind = 'switch' AS is_hot,
            is_hot AND segment_links > 1 AND load >= limit_of['uneven_ratio'] * segment_others AS uneven_segment,
            x -> concat(toString(round(x * 100)), '%') AS percent,
            x -> concat(toString(round(x / 1e9, 1)), ' Gb/s') AS gbps
        SELECT fabric, guid, port, label, name, peer_guid, peer_port, peer_label, peer_name, c.*
        FROM facts
        ARRAY JOIN arrayFilter(c -> coalesce(c.applies, 0) = 1, arrayConcat(
            CAST([
                (node_dead, 'switch_down', 'critical', guid, out_since,
                    concat('The switch is not heard from, and none of its ', toString(node_links), ' links is seen to be up'),
                    'Check its power, then its management port'),
                (this_link AND host_out, 'host_down', 'warning', link_host, out_since,
                    concat('All {n} links of ', link_host, ' are down, so the host is off or rebooting'),
                    'Check the host. Its cables are not to blame'),
                (this_link AND link_out AND NOT host_out, if(missing_since IS NULL, 'link_down', 'link_missing'), if(kind = 'switch', 'critical', 'warning'), this_end, out_since,
                    concat(multiIf(link_disabled, 'The port is disabled', down_since IS NULL, 'The last sweep did not find the link', 'The link is down'),
                        multiIf(link_host = '', '', host_links > 1, ', while the host has others that are up', '; with one link, a host that is off looks the same')),
                    concat(multiIf(link_disabled, 'Enable it with ibportstate', kind = 'host' AND host_links <= 1, 'Check that the host is on, then reseat the cable', 'Reseat or replace the cable'),
                        '. If it is gone for good, run "ibscope topology ', if(missing_since IS NULL, 'load"', 'accept"'))),
                (speaks_for_link AND NOT link_out AND now64(3) - not_active_since >= limit_of['not_active_seconds'], 'link_not_active', 'critical', this_end, not_active_since,
                    'The link has trained, but is stuck in Init or Armed, and carries no traffic',
                    'Check with sminfo that a subnet manager runs, and read its log'),
                (this_link AND link_downs >= limit_of['LinkDownedCounter'] AND NOT rebooted, 'link_flapping', 'critical', this_end, link_downs_since,
                    concat('The link went down ', toString(link_downs), ' times in an hour'), mend_cable),
                (this_link AND link_downs > 0 AND rebooted AND NOT link_out, 'host_rebooted', 'info', if(link_host = '', this_end, link_host), link_downs_since,
                    if(host_went_down, 'All {n} links of the host went down and came back', 'The switch saw the link go down, and the adapter has no record of it'),
                    'Nothing, if the reboot was meant'),
                (in_use AND (bad_lately OR bad_for_long), 'symbol_errors', if(ber_12m > limit_of['bit_error_rate_critical'], 'critical', 'warning'), this_end, symbols_since,
                    concat(toString(if(bad_lately, symbols_12m, symbols_125m)), ' symbol errors received in ', if(bad_lately, '12', '125'), ' minutes',
                        coalesce(concat(': a bit error rate of ', toString(round(ber / exp10(floor(log10(ber))), 1)), 'e', toString(floor(log10(ber)))), '')), mend_cable),
                (in_use AND notEmpty(stuck_counters), 'counter_stuck', 'warning', this_end, stuck_since,
                    concat('At the maximum, where new errors do not show: ', arrayStringConcat(stuck_counters, ', ')),
                    'Clear the port''s error counters with "perfquery -R LID PORT 0x0fff", and see whether they rise again'),
                (this_link AND in_use AND (below_enabled OR below_past OR below_segment OR one_lane), 'degraded', 'warning', this_end, coalesce(link_since, snapshot_time),
                    concat('The link runs at ', gbps(link_bps), multiIf(
                        below_enabled, concat(' (', toString(link_lanes), 'x', link_speed, '), and both ends have ', toString(enabled_lanes), 'x', enabled_speed_name, ' enabled'),
                        below_past, concat(', and once ran at ', gbps(greatest(coalesce(capacity_bps, 0), coalesce(former_bps, 0)))),
                        below_segment, concat(', and others of its segment at ', gbps(segment_bps)), ', on one lane')),
                    'Reset the port with ibportstate. If it trains low again, reseat or replace the cable'),
                (in_use AND wait_share >= limit_of['congested_share'], 'congestion', 'warning', this_end, usage_since,
                    concat('The port waited to send for an estimated ', percent(wait_share), ' of 10 minutes (', toString(round(waits_per_second)), ' ticks a second)',
                        coalesce(concat(', at ', percent(load), ' utilization'), '')),
                    'Follow the waits downstream: the last port that waits is in front of the cause'),
                (uneven_segment, 'uneven_segment', 'warning', concat(guid, peer_guid), usage_since,
                    concat('This link ran at ', percent(load), ' for 10 minutes, and the other ', toString(segment_links - 1), ' of its segment at ', percent(segment_others), ' on average'),
                    'Check the routing engine, and whether adaptive routing is on'),
                (is_hot AND NOT coalesce(uneven_segment, false) AND peer_tier > tier AND uplinks > 1 AND load >= limit_of['uneven_ratio'] * uplink_others, 'uneven_uplinks', 'warning', guid, usage_since,
                    concat('This uplink ran at ', percent(load), ' for 10 minutes, and the switch''s other ', toString(uplinks - 1), ' at ', percent(uplink_others), ' on average'),
                    'Check the routing engine, and whether adaptive routing is on'),
                (this_link AND in_use AND kind != 'other' AND link_mtu < usual_mtu, 'mtu_low', 'warning', this_end, link_since,
                    concat('The link''s MTU is ', toString(link_mtu), ', and most of the fabric''s is ', toString(usual_mtu)),
                    'Compare MtuCap at both ends with "smpquery portinfo", and raise the lower one in its firmware'),
                (this_link AND in_use AND kind = 'host' AND barred_group.3 > 0, 'multicast_mtu', if(barred_group.4, 'critical', 'warning'), this_end, link_since,
                    concat('With an MTU of ', toString(link_mtu), ', the host cannot join ', if(barred_group.4, 'the IPoIB broadcast group ', 'the multicast group '), barred_group.2, ', whose MTU is ', toString(barred_group.3)),
                    'Raise the port''s MTU, or lower the group''s in the subnet manager''s partition file'),
                (watch = 'silent' AND fabric_silent, 'fabric_silent', 'critical', '', last_seen,
                    '{n} ports are no longer heard from, which is nearly all', 'Run "ibscope doctor"'),
                (watch = 'silent' AND NOT fabric_silent AND in_use, 'silent', 'warning', guid, last_seen,
                    if(node_links = 1, 'The port is no longer heard from', concat('Of the node''s ', toString(node_links), ' linked ports, {n} no longer report')),
                    if(measured_by = 'poller', 'See the poller''s log. If LIDs have moved, load a new dump', 'Check the node''s sFlow agent')),
                (watch = 'unwatched' AND in_use AND node_kind != 'aggregation', 'unwatched', 'unknown', '', NULL,
                    'Nobody watches {n} link ends, such as this one, and only an end itself sees the errors that it receives',
                    'Run "ibscope poll", or give those nodes an sFlow agent')
            ], candidates_type),
            CAST(arrayMap(e -> (
                in_use AND e.1 NOT IN ('SymbolErrorCounter', 'LinkDownedCounter') AND mapContains(limit_of, e.1) AND e.2 >= limit_of[e.1],
                transform(e.1,
                    ['LinkErrorRecoveryCounter', 'PortRcvErrors', 'PortRcvRemotePhysicalErrors', 'LocalLinkIntegrityErrors', 'ExcessiveBufferOverrunErrors',
                        'PortXmitDiscards', 'VL15Dropped', 'PortXmitConstraintErrors', 'PortRcvConstraintErrors'],
                    ['link_recoveries', 'receive_errors', 'remote_physical_errors', 'integrity_errors', 'buffer_overruns',
                        'discards', 'vl15_drops', 'constraint_violations', 'constraint_violations'], 'block_errors'),
                'warning', concat(this_end, e.1), e.3, concat(e.1, ' rose by ', toString(e.2), ' in an hour'),
                multiIf(
                    e.1 = 'PortRcvRemotePhysicalErrors', 'An earlier hop damaged these packets: look for symbol or receive errors upstream',
                    e.1 = 'PortXmitDiscards', 'Look for a stalled or congested port downstream, or a lower MTU',
                    e.1 = 'VL15Dropped', 'Find what floods the node with management queries, and slow it down',
                    e.1 = 'ExcessiveBufferOverrunErrors', 'Compare the MTU and the virtual lanes at both ends, then check the cable',
                    e.1 LIKE '%ConstraintErrors', 'Check the partition keys of the hosts that use this port, and look for raw packets',
                    mend_cable)
            ), hour_errors), candidates_type)
        )) AS c
    ),
    sweep AS
    (
        SELECT
            toString(fabric) AS fabric, argMax(failure, time) AS last_failure, max(time) AS last_sweep,
            arrayMin(arrayFilter(t -> t > last_success, groupArray(time))) AS failing_since, maxIf(time, failure = '') AS last_success,
            now64(3) - last_sweep > 3 * argMax(every_s, time) + 600 AS stopped
        FROM {db}.topology_sweeps
        WHERE time > now() - INTERVAL 7 DAY
        GROUP BY fabric
        HAVING last_failure != '' OR stopped
    ),
    found AS
    (
        SELECT
            fabric, c.severity AS severity, c.finding AS finding,
            min((c.guid, c.port, c.label, c.name, c.peer_guid, c.peer_port, c.peer_label, c.peer_name)) AS place, min(c.since) AS since,
            replaceOne(coalesce(argMin(c.evidence, (c.guid, c.port)), ''), '{n}', toString(count())) AS evidence,
            argMin(c.next_step, (c.guid, c.port)) AS next_step
        FROM candidate AS c
        GROUP BY fabric, severity, finding, c.scope
        UNION ALL
        SELECT
            fabric, 'warning', 'sweep_failed', ('', 0, '', '', '', 0, '', ''), if(stopped, last_sweep, failing_since),
            if(stopped, 'The fabric is no longer swept, so changes to it do not show', concat('The stored topology stands, because the last sweep failed: ', last_failure)),
            if(stopped, 'Start "ibscope topology watch"', 'Run ibnetdiscover by hand. If its output is right, load it with "ibscope topology load --force"')
        FROM sweep
    )
SELECT
    fabric, CAST(f.severity, 'Enum8(\'info\' = 0, \'unknown\' = 1, \'warning\' = 2, \'critical\' = 3)') AS severity, finding,
    place.1 AS guid, toUInt8(place.2) AS port, place.3 AS label, place.4 AS name,
    place.5 AS peer_guid, toUInt8(place.6) AS peer_port, place.7 AS peer_label, place.8 AS peer_name,
    toDateTime(f.since, 'UTC') AS since, evidence, next_step,
    toBool(mute.6 != '') AS muted, if(muted, mute.5, NULL) AS muted_until, mute.6 AS mute_reason
FROM
(
    SELECT
        *,
        -- A finding about the whole fabric names a link only as an example, and a switch's is not its peer's.
        finding IN ('fabric_silent', 'unwatched') AS is_general,
        arrayFirst(m -> m.1 = fabric AND (m.4 = '' OR m.4 = finding) AND (m.2 = '' OR NOT is_general AND (
            (m.2 = place.1 AND (m.3 = 0 OR m.3 = place.2 AND finding != 'switch_down'))
            OR (m.2 = place.5 AND (m.3 = 0 OR m.3 = place.6) AND finding NOT IN ('switch_down', 'silent')))), mutes) AS mute
    FROM found
) AS f
-- These two optimizations take longer on a query of this size than running it does.
SETTINGS compile_expressions = 0, optimize_and_compare_chain = 0, join_use_nulls = 0
)
COMMENT 'Something that is wrong now, or that cannot be known. A healthy fabric has no rows';
