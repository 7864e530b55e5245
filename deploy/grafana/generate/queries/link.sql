-- name: link_rates
SELECT {step} AS time, {direction} AS direction, {mean_rate} AS rate, max(capacity_bps) AS capacity
FROM {link_usage} AS u
WHERE {on_link}
GROUP BY time, direction
ORDER BY time, direction

-- name: link_waits
SELECT {step} AS time, {direction} AS direction, {waiting} AS waiting
FROM {link_usage} AS u
WHERE {on_link}
GROUP BY time, direction
ORDER BY time, direction

-- name: link_errors
SELECT $__timeInterval(e.time) AS time, concat(counter, ' at ', name, if(saturated, ' (stuck)', '')) AS counter_at, sum(increase) AS events
FROM port_errors AS e
WHERE {fabric} AND $__timeFilter(e.time) AND (guid, port) IN {link_ends}
GROUP BY time, counter_at
ORDER BY time, counter_at

-- name: link_users
SELECT {users_table} FROM {link_users} AS u WHERE src_guid = {src} AND src_port = {port} {users_order}

-- name: link_jobs
SELECT {jobs_series} FROM {link_users} WHERE src_guid = {src} AND src_port = {port} {jobs_series_end}

-- name: link_pairs
SELECT from_host, to_host, job, cluster, method, sum(u.bytes) AS bytes, 1.96 / sqrt(sum(samples)) AS margin
FROM {link_users} AS u
WHERE src_guid = {src} AND src_port = {port} AND from_host != ''
GROUP BY from_host, to_host, job, cluster, method
ORDER BY bytes DESC
LIMIT 50

-- name: link_changes
SELECT time, change, name, port, peer_name, before, after
FROM topology_changes
WHERE {fabric} AND ((guid = {src} AND port IN (0, {port})) OR (peer_guid = {src} AND peer_port = {port}))
ORDER BY time DESC
LIMIT 100
