-- revision: 1
-- Every minute that .where picks, once: from link_minutes if it is settled, and else from the rollups.
-- The states are read once, as a scalar. Read twice, a minute that is settled in between would double or vanish.
-- ClickHouse fixes a table's parts when it first meets its name. So link_minutes comes last, and has the rows that the states name.
WITH
    (
        SELECT (groupArrayArray(ids), groupArrayIf(hour, length(ids) = 60), groupArrayArrayIf(starts, length(ids) < 60))
        FROM
        (
            SELECT toStartOfHour(time) AS hour, groupArray(settled.2) AS ids, groupArray(time) AS starts
            FROM {db}.minute_states FINAL
            WHERE settled.2 != 0 AND settled.1 >= changes AND {{.where}}
            GROUP BY hour
        )
    ) AS minute_summary
SELECT * FROM
(
    -- Whole hours are named apart from the other minutes, since only an hour can be skipped by the index.
    {{include "choose_source" "table" "rollup_minutes" "period_ms" "60000" "where" (print .where `
            AND toStartOfHour(time) GLOBAL NOT IN (SELECT arrayJoin(minute_summary.2)) AND time GLOBAL NOT IN (SELECT arrayJoin(minute_summary.3))`) | indent 4}}
    UNION ALL
    SELECT * EXCEPT settlement FROM {db}.link_minutes WHERE {{.where}} AND settlement GLOBAL IN (SELECT arrayJoin(minute_summary.1))
)
