SELECT minute_ids, unsettled_minutes, earlier_id, minutes_ms, most_minutes_ms, was_pruned
FROM
(
    SELECT arraySort(groupArray(settled.2)) AS minute_ids, countIf(changes > settled.1) AS unsettled_minutes
    FROM minute_states FINAL
    WHERE toStartOfHour(time) = toDateTime(@start)
) AS minutes
CROSS JOIN
(
    SELECT max(settled).2 AS earlier_id, toUInt64(max(rollup_minutes_ms)) AS most_minutes_ms, toBool(max(pruned)) AS was_pruned
    FROM hour_states
    WHERE time = toDateTime(@start)
) AS hour
CROSS JOIN
(
    SELECT sum(byte_ms + packet_ms + wait_ms + absent_ms) AS minutes_ms FROM rollup_minutes WHERE toStartOfHour(time) = toDateTime(@start)
) AS rollups
