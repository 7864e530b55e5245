SELECT
    guid, port, watch, measured_by, first_seen, last_seen, state, physical_state, since, mtu, lanes, speed, speed_bps
FROM port_status
WHERE fabric = @fabric AND (guid, port) IN (@ports)
