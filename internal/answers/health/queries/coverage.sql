-- A missing link is a finding already. A port that a poller reads has no waits if its counter is full, or if it has none.
WITH
    watch != 'watched' AND node_kind != 'aggregation' AND missing_since IS NULL AS is_unheard,
    measured_by = 'poller' AND state = 'Active' AND node_kind != 'aggregation' AND (fabric, guid, port) GLOBAL NOT IN
    (
        SELECT toString(fabric), toString(guid), port FROM port_samples AS s
        WHERE s.measured_by = 'poller' AND time >= now() - INTERVAL 10 MINUTE AND (@fabric = '' OR fabric = @fabric)
        GROUP BY fabric, guid, port
        HAVING argMax(xmit_wait_ticks IS NOT NULL, time)
    ) AS lacks_waits,
    watch = 'watched' AND state = 'unknown' AND node_kind != 'aggregation' AS lacks_state,
    watch = 'watched' AND state = 'Active' AND kind != 'other' AS is_cabled,
    -- Slower links have no error correction to hide their errors.
    is_cabled AND coalesce(speed, snapshot_speed) IN ('EDR', 'HDR', 'NDR', 'XDR') AND NOT has_rate AND NOT is_stuck AS lacks_rate,
    is_cabled AND node_kind = 'switch' AND (fabric, guid) GLOBAL NOT IN
    (
        SELECT toString(fabric), toString(guid) FROM sensor_readings
        WHERE time > now() - INTERVAL 35 MINUTE
        GROUP BY fabric, guid
        HAVING max(temperature_c IS NOT NULL) AND max(notEmpty(fans))
    ) AS lacks_sensors,
    concat(name, ' [', toString(port), ']') AS place
SELECT
    fabric,
    countIf(is_unheard) AS unheard, minIf(place, is_unheard) AS first_unheard,
    countIf(watch = 'watched' AND measured_by = 'agent') AS by_agents,
    countIf(lacks_waits) AS without_waits, minIf(place, lacks_waits) AS first_without_waits,
    countIf(lacks_state) AS without_states, minIf(place, lacks_state) AS first_without_states,
    countIf(lacks_rate) AS without_rates, minIf(place, coalesce(lacks_rate, false)) AS first_without_rates,
    countIf(is_cabled AND is_stuck) AS stuck, minIf(place, is_cabled AND is_stuck) AS first_stuck,
    countIf(is_cabled AND NOT has_module) AS without_modules, countIf(is_cabled AND has_module) AS with_modules,
    uniqExactIf(guid, lacks_sensors) AS without_sensors, minIf(name, lacks_sensors) AS first_without_sensors,
    max(last_seen) AS newest
FROM port_status AS s
GLOBAL LEFT JOIN
(
    -- The times are those of link_health.
    SELECT
        toString(fabric) AS fabric, toString(guid) AS guid, port,
        max(raw_errors IS NOT NULL AND lasting_raw_ber IS NOT NULL) AS has_rate, argMax(r.stuck, time) AS is_stuck,
        max(medium = 'passive copper' OR temperature_c IS NOT NULL OR notEmpty(rx_power_uw)) AS has_module
    FROM physical_readings AS r
    WHERE time > now() - INTERVAL 125 MINUTE AND time > now() - 300 - 3 * greatest(period_s, 300) AND (@fabric = '' OR r.fabric = @fabric)
    GROUP BY r.fabric, r.guid, port
) AS physical USING (fabric, guid, port)
WHERE kind != '' AND (@fabric = '' OR fabric = @fabric)
GROUP BY fabric
ORDER BY fabric
SETTINGS join_use_nulls = 0
