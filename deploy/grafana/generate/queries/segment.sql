-- name: segment_utilization
SELECT {step} AS time, {direction} AS direction, {segment_mean_utilization} AS utilization
FROM {segment_usage} AS u
WHERE {on_segment}
GROUP BY time, direction
ORDER BY time, direction

-- name: segment_balance
SELECT {step} AS time, concat(src_name, ' [', toString(src_port), ']') AS link, {mean_utilization} AS utilization
FROM {link_usage} AS u
WHERE src_guid = {src} AND dst_guid = {dst}
GROUP BY time, link
ORDER BY time, link

-- name: segment_links
SELECT
    src_guid, src_port, concat(argMax(src_name, time), ' [', toString(src_port), ']') AS "from",
    argMax(concat(dst_name, ' [', toString(dst_port), ']'), time) AS "to",
    {mean_utilization} AS utilization, {mean_rate} AS rate, argMax(capacity_bps, time) AS capacity,
    sum(u.bytes) / sum(sum(u.bytes)) OVER (PARTITION BY src_guid) AS share
FROM {link_usage} AS u
WHERE {on_segment}
GROUP BY src_guid, src_port
ORDER BY src_guid != {src}, src_port

-- name: segment_users
SELECT {users_table} FROM {link_users} AS u WHERE {segment_ports} {users_order}

-- name: segment_jobs
SELECT {jobs_series} FROM {link_users} WHERE {segment_ports} {jobs_series_end}
