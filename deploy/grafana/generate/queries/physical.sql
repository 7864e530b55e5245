-- name: link_error_rates
{minute_range}
SELECT
    {reading_step|q.time} AS time, {end|display_name|port} AS receiver, {error_rate|raw} AS raw, {error_rate|effective} AS effective, {error_rate|symbol} AS symbol,
    min(q.raw_limit) AS raw_limit, min(q.effective_limit) AS effective_limit, min(q.symbol_limit) AS symbol_limit
FROM link_quality AS q
WHERE {link_readings}
GROUP BY time, receiver

-- name: link_histogram
SELECT
    toString(bin - 1) AS symbols_corrected,
    sumOrNullIf(codewords, guid = {src} AND port = {port}) AS at_this_end, sumOrNullIf(codewords, NOT (guid = {src} AND port = {port})) AS at_the_other_end
FROM (SELECT guid, port, fec_histogram FROM link_quality AS q WHERE {link_readings})
ARRAY JOIN fec_histogram AS codewords, arrayEnumerate(fec_histogram) AS bin
GROUP BY bin
ORDER BY bin

-- name: link_temperature
{minute_range}
SELECT {reading_step|q.time} AS time, {end|display_name|port} AS module, max(temperature_c) AS temperature
FROM link_quality AS q
WHERE {link_readings}
GROUP BY time, module

-- name: link_light
{minute_range}
SELECT {reading_step|q.time} AS time, {end|display_name|port} AS module, min({dimmest|rx_power_mw}) AS received, min({dimmest|tx_power_mw}) AS sent
FROM link_quality AS q
WHERE {link_readings}
GROUP BY time, module

-- name: link_cable
SELECT
    {end|display_name|port} AS place, present, serial, vendor, part, medium, length_m AS length, firmware,
    temperature_c AS temperature, temperature_high_c AS temperature_limit, {dimmest|rx_power_mw} AS light, rx_power_low_mw AS light_limit, first_seen, last_seen
FROM cables
WHERE {fabric} AND (guid, port) IN {link_ends}
ORDER BY present DESC, last_seen DESC
LIMIT 50

-- name: switch_temperature
{minute_range}
SELECT {reading_step|s.time} AS time, max(temperature_c) AS chip, min(temperature_high_c) AS chip_limit
FROM node_sensors AS s
WHERE {switch_readings}
GROUP BY time

-- name: switch_fans
{minute_range}
SELECT {reading_step|read_at} AS time, concat('fan ', toString(number)) AS fan, toNullable(min(rpm)) AS speed
FROM (SELECT time AS read_at, fans, fan_rpm FROM node_sensors AS s WHERE {switch_readings})
ARRAY JOIN fans AS number, fan_rpm AS rpm
GROUP BY time, fan

-- name: switch_firmware
SELECT firmware, product, part, serial, min(time) AS first_read, max(time) AS last_read
FROM node_sensors AS s
WHERE {switch_readings} AND s.firmware != ''
GROUP BY firmware, product, part, serial
ORDER BY last_read DESC

-- name: worst_error_rates
SELECT
    guid AS src_guid, port AS src_port, argMax({end|display_name|port}, time) AS "from",
    argMax({end|peer_display_name|peer_port}, time) AS "to", {opens|argMax(peer_guid, time)},
    {error_rate|raw} AS raw, min(q.raw_limit) AS raw_limit, max(q.approximate) AS approximate, argMax(q.stuck, time) AS stuck
FROM link_quality AS q
WHERE {fabric} AND $__timeFilter(time) AND time > $__toTime - 3600 AND peer_guid != ''
GROUP BY guid, port
HAVING raw IS NOT NULL OR stuck
ORDER BY raw DESC NULLS LAST
LIMIT 20

-- name: hottest_modules
SELECT
    guid AS src_guid, port AS src_port, {end|display_name|port} AS "from", temperature_c AS temperature, temperature_high_c AS temperature_limit,
    serial, part, last_seen
FROM cables
WHERE {fabric} AND present AND temperature_c IS NOT NULL
ORDER BY temperature DESC
LIMIT 20
