-- Counts the switch ports whose hours follow from rollup_minutes, which totals.sql holds to the truth.
-- The hours cannot be held to the truth themselves: a link's two ends poll at different moments, so they
-- divide the same bytes differently between two minutes, and each minute may take either end.
-- So a minute must be what the end that it names measured, and an hour the sum of its minutes.
-- Where workers write rollup_hours, an hour may also be what the end that it names measured.
WITH
    toStartOfHour(toDateTime(@from, 'UTC')) AS first_hour,
    (SELECT count() > 0 FROM rollup_hours WHERE fabric = @fabric AND time >= first_hour) AS workers_write_hours
SELECT count() AS ports
FROM
(
    SELECT src_guid, src_port
    FROM
    (
        SELECT
            src_guid, src_port, max(from_switch) AS is_switch,
            min(in_minute = multiIf(minute_by_sender, sent, has_minute, received, sent + received)) AND (sum(in_hour) = sum(in_minute)
                OR workers_write_hours AND sum(in_hour) = if(max(hour_by_sender), sum(sent), sum(received))) AS is_right
        FROM
        (
            SELECT
                src_guid, src_port, time,
                sumIf(bytes, place = 'stored' AND by_sender) AS sent, sumIf(bytes, place = 'stored' AND NOT by_sender) AS received,
                sumIf(bytes, place = 'minute') AS in_minute, max(place = 'minute' AND by_sender) AS minute_by_sender,
                max(place = 'minute') AS has_minute,
                sumIf(bytes, place = 'hour') AS in_hour, max(place = 'hour' AND by_sender) AS hour_by_sender,
                max(place = 'stored' AND by_sender) AS from_switch
            FROM
            (
                SELECT 'stored' AS place, src_guid, src_port, time, source = 'agent_tx' AS by_sender, toUInt64(bytes) AS bytes
                FROM rollup_minutes WHERE fabric = @fabric AND time >= first_hour
                UNION ALL
                SELECT 'minute', src_guid, src_port, time, measured_by = 'agent_tx', coalesce(bytes, 0)
                FROM link_usage WHERE fabric = @fabric AND time >= first_hour
                UNION ALL
                SELECT 'hour', src_guid, src_port, time, measured_by = 'agent_tx', coalesce(bytes, 0)
                FROM link_usage_hourly WHERE fabric = @fabric AND time >= first_hour
            )
            GROUP BY src_guid, src_port, time
        )
        GROUP BY src_guid, src_port, toStartOfHour(time)
    )
    GROUP BY src_guid, src_port
    HAVING max(is_switch) AND min(is_right)
)
