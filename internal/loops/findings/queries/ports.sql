-- The numbers are those of portState. Ports that are up are left out, which is nearly all.
SELECT guid, port, toUInt8(multiIf(state = 'Down', 1, watch = 'silent', 2, state = 'unknown', 3, 0)) AS port_state
FROM port_status
WHERE fabric = @fabric AND port_state != 0
SETTINGS max_threads = 1
