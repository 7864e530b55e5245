SELECT
    guid, port, serial, present, first_seen, last_seen, medium, vendor, part, length_m, temperature_c, rx_power_mw
FROM cables
WHERE fabric = @fabric AND (guid, port) IN (@ports) AND first_seen <= toDateTime(@until)
ORDER BY last_seen DESC
LIMIT 1 BY guid, port
