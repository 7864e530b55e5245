-- revision: 2
-- A row for each switch whose sensors were read in the last 125 minutes, with the last that each said. It has the columns that place a finding.
-- A reading stands for 35 minutes, which is over three of the longest periods.
WITH time > now() - INTERVAL 35 MINUTE AS is_recent
SELECT
    toString(fabric) AS fabric, toString(guid) AS guid, toUInt8(0) AS port, '' AS label, toString(argMax(s.name, time)) AS name,
    '' AS peer_guid, toUInt8(0) AS peer_port, '' AS peer_label, '' AS peer_name,
    argMaxIf(temperature_c, time, is_recent) AS chip_celsius, coalesce(argMax(nullIf(temperature_high_c, 0), time), threshold['switch_celsius']) AS chip_limit,
    minIf(time, temperature_c >= coalesce(nullIf(temperature_high_c, 0), threshold['switch_celsius'])) AS hot_since,
    argMaxIf(slow_fans, time, is_recent AND notEmpty(fans)) AS too_slow, argMaxIf(fast_fans, time, is_recent AND notEmpty(fans)) AS too_fast,
    minIf(time, notEmpty(slow_fans) OR notEmpty(fast_fans)) AS fans_since
FROM {db}.sensor_readings AS s
WHERE time > now() - INTERVAL 125 MINUTE AND time < now() + 300
GROUP BY s.fabric, s.guid
