-- revision: 3
-- An hour comes from link_hours if it is settled, or if it once was and its minutes are gone or were pruned. Else it is the sum of its minutes.
-- With neither, it comes from rollup_hours, which earlier releases wrote, and has one source for the whole hour.
-- As in usage/minutes.sql, the states are read once, and before link_hours.
CREATE OR REPLACE VIEW {db}.link_usage_hourly
(
    {{include "columns" "period" "hour" | indent 4}}
)
AS (
{{include "figures"}}
FROM
(
    WITH
        (
            SELECT (groupArrayArray(ids), groupArrayArray(unsettled), groupArrayIf(day, length(starts) = 24), groupArrayArrayIf(starts, length(starts) < 24))
            FROM
            (
                SELECT toStartOfDay(time) AS day, groupArrayIf(id, is_settled) AS ids, groupArrayIf(time, NOT is_settled) AS unsettled, groupArray(time) AS starts
                FROM
                (
                    WITH max(has_minutes) AND NOT max(pruned) AS has_all_minutes
                    SELECT time, max(settlement) AS id, id != 0 AND (max(is_current) OR NOT has_all_minutes) AS is_settled
                    FROM
                    (
                        SELECT time, settled.2 AS settlement, settled.1 >= changes AS is_current, false AS has_minutes, pruned
                        FROM {db}.hour_states FINAL
                        WHERE settlement != 0 OR pruned
                        UNION ALL
                        -- ClickHouse knows each part's first and last time, so this reads no rows.
                        SELECT arrayJoin(timeSlots(first, toUInt32(last - first), 3600)), 0, false, true, false
                        FROM (SELECT min(time) AS first, max(time) AS last FROM {db}.rollup_minutes GROUP BY toDate(time))
                    )
                    GROUP BY time
                    HAVING id != 0 OR has_all_minutes
                )
                GROUP BY day
            )
        ) AS hour_summary
    SELECT * FROM
    (
        {{include "choose_source" "table" "rollup_hours" "period_ms" "3600000"
            "where" "toStartOfDay(time) GLOBAL NOT IN (SELECT arrayJoin(hour_summary.3)) AND time GLOBAL NOT IN (SELECT arrayJoin(hour_summary.4))" | indent 8}}
        UNION ALL
        SELECT * FROM
        (
            {{include "sum_minutes" "minutes" (include "minutes" "where" "toStartOfHour(time) GLOBAL IN (SELECT arrayJoin(hour_summary.2))") | indent 12}}
        )
        UNION ALL
        SELECT * EXCEPT settlement FROM {db}.link_hours WHERE settlement GLOBAL IN (SELECT arrayJoin(hour_summary.1))
    )
)
)
COMMENT 'A link direction in an hour, counted once'
