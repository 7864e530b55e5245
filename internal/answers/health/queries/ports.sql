SELECT
    guid, port, peer_guid, kind, toBool(watch = 'watched') AS watched, mtu,
    state, speed_bps, since, last_seen, toBool(coalesce(measured_by = 'poller', false)) AS polled
FROM port_status
WHERE fabric = @fabric
