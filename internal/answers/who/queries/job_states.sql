SELECT
    guid, port, toBool(countIf(state BETWEEN 1 AND 3) > 0) AS was_down,
    minIf(width, state = 4 AND width > 0) AS narrowest, minIf(speed, state = 4 AND speed > 0) AS slowest,
    groupBitOr(widths_enabled) AS widths, groupBitOr(speeds_enabled) AS speeds
FROM port_states FINAL
WHERE fabric = @fabric AND since < toDateTime(@until) AND time >= toDateTime(@from)
GROUP BY guid, port
