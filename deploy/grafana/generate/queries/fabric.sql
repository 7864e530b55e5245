-- name: fabric_throughput
{minute_range}
SELECT {step|minute} AS time, route, toNullable(avg(rate)) AS rate
FROM
(
    SELECT time AS minute, {route} AS route, sum(bps) AS rate
    FROM tier_usage
    WHERE {in_range} AND kind != 'other' AND src_tier <= dst_tier AND links > 0
    GROUP BY minute, route
)
GROUP BY time, route

-- name: fabric_distribution
{minute_range}
SELECT
    {step|minute} AS time, {band|1} AS "0-20%", {band|3} AS "20-40%", {band|5} AS "40-60%", {band|7} AS "60-80%", {band|9} AS "80-100%",
    toNullable(avg(missing)) AS unmeasured
FROM
(
    SELECT time AS minute, sumForEach(links_by_tenth) AS tenths, sum(unmeasured_links) AS missing
    FROM tier_usage
    WHERE {in_range} AND kind = 'switch'
    GROUP BY minute
)
GROUP BY time

-- name: busiest_segments
{range}
SELECT
    src_guid, dst_guid, argMax(src_display_name, time) AS "from", argMax(dst_display_name, time) AS "to", dst_guid AS node_guid, 'switch' AS node_page,
    {segment_mean_utilization} AS utilization, {segment_mean_rate} AS rate, max(peak_utilization) AS peak, max(links) AS links
FROM {summed|segment_usage} AS u
WHERE (src_guid, dst_guid) IN ({candidates|dst_guid|kind = 'switch'})
GROUP BY src_guid, dst_guid
ORDER BY utilization DESC NULLS LAST
LIMIT 20

-- name: busiest_links
{range}
SELECT
    src_guid, src_port, argMax({sender}, time) AS "from",
    argMax({receiver}, time) AS "to", {opens|argMax(dst_guid, time)},
    {mean_utilization} AS utilization, {mean_rate} AS rate, max(peak_utilization) AS peak
FROM {summed|link_usage} AS u
WHERE (src_guid, src_port) IN ({candidates|src_port|true})
GROUP BY src_guid, src_port
ORDER BY utilization DESC NULLS LAST
LIMIT 20

-- name: open_findings
SELECT guid AS src_guid, port AS src_port, toString(h.severity) AS severity, finding, {finding_ends}, {opens|if(peer_guid = '', guid, peer_guid)}, evidence, since, next_step
FROM link_health AS h
WHERE {fabric} AND NOT muted
ORDER BY h.severity DESC, finding != 'switch_down', since
LIMIT 500

-- name: mutes
SELECT if(m.guid = '', 'the whole fabric', concat(coalesce(nullIf(n.display_name, ''), m.name), if(port = 0, '', concat(' [', toString(port), ']')))) AS place, finding, until, reason
FROM (SELECT * FROM health_mutes WHERE {fabric}) AS m
GLOBAL LEFT JOIN (SELECT guid, display_name FROM node_labels WHERE {fabric}) AS n ON n.guid = m.guid
ORDER BY until

-- name: watched_ports
SELECT watch, count() AS ports FROM port_status WHERE {fabric} AND kind != '' GROUP BY watch ORDER BY watch DESC

-- name: fabric_errors
SELECT $__timeInterval(e.time) AS time, toString(counter) AS counter, sum(increase) AS events
FROM port_errors AS e
WHERE {fabric} AND $__timeFilter(e.time) AND increase > 0
GROUP BY time, counter

-- name: past_findings
SELECT guid AS src_guid, port AS src_port, opened, closed, toString(h.severity) AS severity, finding, {finding_ends}, {opens|if(peer_guid = '', guid, peer_guid)}, evidence, muted
FROM finding_history AS h
WHERE {fabric} AND opened <= $__toTime AND coalesce(closed >= $__fromTime, true)
ORDER BY h.severity DESC, opened DESC
LIMIT 500

-- name: worst_ports
SELECT
    guid AS src_guid, port AS src_port, argMax({end|display_name|port}, time) AS "from",
    argMax({end|peer_display_name|peer_port}, time) AS "to", {opens|argMax(peer_guid, time)},
    counter, sum(increase) AS events, max(saturated) AS stuck
FROM port_errors
WHERE {fabric} AND $__timeFilter(time) AND guid != ''
GROUP BY guid, port, counter
ORDER BY events DESC
LIMIT 50

-- name: fabric_changes
{changes} WHERE {fabric} AND $__timeFilter(time) ORDER BY time DESC LIMIT 500
