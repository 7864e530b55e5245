-- revision: 4
-- What each port's physical layer showed in the last 125 minutes, with its present cable and rate. A figure that is unknown is 0.
-- Errors count from the last repair. Heat and light stand until the next reading, which is the first to show whether the repair helped.
-- worst is the error rate that is furthest over its limit, as (times the limit, which rate, the rate, the limit, since when).
-- The raw rate is that of the last two intervals. It stands while the counter is full, since a bad link fills it soonest.
-- The other two have few errors, so they are judged over at least an hour's bits, and from a number of errors on.
SELECT
    toString(fabric) AS fabric, toString(guid) AS guid, port, serial AS cable_serial,
    read_at AS physical_at, last_reason AS down_reason, raw_stuck, raw_approximate, effective_warning,
    if(raw_is_recent OR raw_stuck, lasting_ber, 0) AS raw_ber, usual_ber, raw_warning, rising_since,
    greatest(
        (if(raw_warning > 0, raw_ber / raw_warning, 0), 'raw', toFloat64(raw_ber), raw_warning, raw_since),
        (if(effective_warning > 0 AND effective >= threshold['fewest_effective_errors'], effective / greatest(effective_bits, hour_bits) / effective_warning, 0),
            'effective', effective / effective_bits, effective_warning, effective_since),
        (if(symbol_warning > 0 AND symbols >= threshold['SymbolErrorCounter'], symbols / greatest(symbol_bits, hour_bits) / symbol_warning, 0),
            'symbol', symbols / symbol_bits, symbol_warning, symbol_since)) AS worst,
    module.1 AS module_celsius, module.2 AS module_limit, hot_since,
    -- If every lane reads zero, the module does not measure that light, or was read while the link was down. -1 is unknown.
    if(arrayMax(light.1) > 0, arrayMin(light.1) / 1000, -1) AS least_received, if(arrayMax(light.2) > 0, arrayMin(light.2) / 1000, -1) AS least_sent, light.5 AS light_at,
    if(light.3 > 0, light.3, threshold['low_light_mw']) AS received_limit, if(light.4 > 0, light.4, threshold['low_light_mw']) AS sent_limit, dim_since
FROM
(
    WITH
        time > now() - 300 - 3 * greatest(period_s, 300) AS is_recent,
        assumeNotNull(lasting_raw_ber) AS lasting,
        -- A module's other lanes are rightly dark.
        arraySlice(rx_power_uw, 1, if(lanes > 0, lanes, 16)) AS received, arraySlice(tx_power_uw, 1, if(lanes > 0, lanes, 16)) AS sent,
        assumeNotNull(temperature_high_c) AS own_limit
    SELECT
        fabric, guid, port, serial, max(time) AS read_at, toString(argMax(down_reason, time)) AS last_reason,
        argMax(raw_limit, time) AS raw_warning, argMax(effective_limit, time) AS effective_warning, argMax(symbol_limit, time) AS symbol_warning,
        argMax(lasting, time) AS lasting_ber, assumeNotNull(argMinIf(usual_raw_ber, time, since_repair)) AS usual_ber,
        max(since_repair AND is_recent AND raw_errors IS NOT NULL) AS raw_is_recent, argMax(since_repair AND stuck AND is_recent, time) AS raw_stuck,
        argMaxIf(approximate OR stuck, time, raw_errors IS NOT NULL OR stuck) AS raw_approximate,
        minIf(time, since_repair AND lasting > threshold['error_rate_factor'] * raw_limit) AS raw_since,
        minIf(time, since_repair AND lasting >= threshold['error_rate_rise'] / 2 * usual_raw_ber) AS rising_since,
        sum(bits) / sum(duration_ms) * 3600000 AS hour_bits,
        assumeNotNull(sumIf(effective_errors, since_repair AND bits > 0)) AS effective, sumIf(toFloat64(bits), since_repair AND effective_errors IS NOT NULL) AS effective_bits,
        minIf(time, since_repair AND effective_errors > 0) AS effective_since,
        assumeNotNull(sumIf(symbol_errors, since_repair AND bits > 0)) AS symbols, sumIf(toFloat64(bits), since_repair AND symbol_errors IS NOT NULL) AS symbol_bits,
        minIf(time, since_repair AND symbol_errors > 0) AS symbol_since,
        argMaxIf((assumeNotNull(temperature_c), own_limit), time, is_recent AND temperature_c IS NOT NULL) AS module,
        minIf(time, temperature_c >= if(own_limit > 0, own_limit, threshold['module_celsius'])) AS hot_since,
        argMaxIf((received, sent, assumeNotNull(rx_power_low_mw), assumeNotNull(tx_power_low_mw), time), time, is_recent AND (notEmpty(rx_power_uw) OR notEmpty(tx_power_uw))) AS light,
        minIf(time, arrayMax(received) > 0 AND arrayMin(received) < 1000 * coalesce(nullIf(rx_power_low_mw, 0), threshold['low_light_mw'])
            OR arrayMax(sent) > 0 AND arrayMin(sent) < 1000 * coalesce(nullIf(tx_power_low_mw, 0), threshold['low_light_mw'])) AS dim_since
    FROM
    (
        SELECT *, toFloat64(time) - duration_ms / 1000 >= repaired_at(fabric, guid, port) AS since_repair
        FROM {db}.physical_readings FINAL
        WHERE time > now() - INTERVAL 125 MINUTE AND time < now() + 300
    )
    GROUP BY fabric, guid, port, serial, lanes, speed
    ORDER BY read_at DESC
    LIMIT 1 BY fabric, guid, port
)
