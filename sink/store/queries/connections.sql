-- Each job's connections stay apart, so that the time between two jobs does not count as connected.
SELECT guid, port, peer_host, peer_guid, peer_port, min(time) AS first, max(time) AS last, toBool(min(NOT coalesce(active, true))) AS idle
FROM host_peers
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until) AND port_rows <= @most AND pairing NOT IN ('none', 'loopback')
GROUP BY host, guid, port, peer_host, peer_guid, peer_port, job
ORDER BY guid, port, peer_guid, peer_port, peer_host, job, host
