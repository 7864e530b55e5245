-- name: fabric_throughput
SELECT {minute_step} AS time, route, avg(rate) AS rate
FROM
(
    SELECT time AS minute, concat(if(src_tier = 0, 'hosts', concat('tier ', toString(src_tier))), ' to ', if(dst_tier = 0, 'hosts', concat('tier ', toString(dst_tier)))) AS route, sum(bps) AS rate
    FROM tier_usage
    WHERE {fabric} AND $__timeFilter(time) AND kind != 'other' AND src_tier <= dst_tier
    GROUP BY minute, route
)
GROUP BY time, route
ORDER BY time, route

-- name: fabric_distribution
SELECT {minute_step} AS time, concat(toString(20 * fifth), '-', toString(20 * fifth + 20), '%') AS band, avg(links) AS links
FROM
(
    SELECT time AS minute, fifth, sum(links_by_tenth[2 * fifth + 1] + links_by_tenth[2 * fifth + 2]) AS links
    FROM tier_usage ARRAY JOIN range(5) AS fifth
    WHERE {fabric} AND $__timeFilter(time) AND kind = 'switch'
    GROUP BY minute, fifth
)
GROUP BY time, band
ORDER BY time, band

-- name: busiest_segments
SELECT
    src_guid, dst_guid, argMax(src_name, time) AS "from", argMax(dst_name, time) AS "to",
    {segment_mean_utilization} AS utilization, {segment_mean_rate} AS rate, max(peak_utilization) AS peak, max(links) AS links
FROM {segment_usage} AS u
WHERE (src_guid, dst_guid) IN ({candidates|dst_guid|kind = 'switch'})
GROUP BY src_guid, dst_guid
ORDER BY utilization DESC NULLS LAST
LIMIT 20

-- name: busiest_links
SELECT
    src_guid, src_port, concat(argMax(src_name, time), ' [', toString(src_port), ']') AS "from",
    argMax(concat(dst_name, ' [', toString(dst_port), ']'), time) AS "to",
    {mean_utilization} AS utilization, {mean_rate} AS rate, max(peak_utilization) AS peak
FROM {link_usage} AS u
WHERE (src_guid, src_port) IN ({candidates|src_port|true})
GROUP BY src_guid, src_port
ORDER BY utilization DESC NULLS LAST
LIMIT 20

-- name: open_findings
SELECT guid AS src_guid, port AS src_port, toString(h.severity) AS severity, finding, {finding_ends}, evidence, since, next_step
FROM link_health AS h
WHERE {fabric} AND NOT muted
ORDER BY h.severity DESC, finding != 'switch_down', since
LIMIT 500

-- name: mutes
SELECT if(guid = '', 'the whole fabric', if(port = 0, name, concat(name, ' [', toString(port), ']'))) AS place, finding, until, reason
FROM health_mutes
WHERE {fabric}
ORDER BY until

-- name: watched_ports
SELECT watch, count() AS ports FROM port_status WHERE {fabric} AND kind != '' GROUP BY watch ORDER BY watch DESC

-- name: fabric_errors
SELECT $__timeInterval(e.time) AS time, toString(counter) AS counter, sum(increase) AS events
FROM port_errors AS e
WHERE {fabric} AND $__timeFilter(e.time) AND increase > 0
GROUP BY time, counter
ORDER BY time, counter

-- name: worst_ports
SELECT
    guid AS src_guid, port AS src_port, concat(argMax(name, time), ' [', toString(port), ']') AS "from",
    argMax(concat(peer_name, ' [', toString(peer_port), ']'), time) AS "to", counter, sum(increase) AS events, max(saturated) AS stuck
FROM port_errors
WHERE {fabric} AND $__timeFilter(time) AND guid != ''
GROUP BY guid, port, counter
ORDER BY events DESC
LIMIT 50

-- name: fabric_changes
SELECT time, change, name, port, peer_name, before, after FROM topology_changes WHERE {fabric} AND $__timeFilter(time) ORDER BY time DESC LIMIT 500
