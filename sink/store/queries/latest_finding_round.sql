-- The loop writes each open episode again within a day of its last change, so two days before the last round hold them all.
WITH (SELECT (number, time, due_by) FROM {table} ORDER BY number DESC, loaded_at LIMIT 1) AS latest
SELECT
    coalesce(latest.1, 0) AS number, assumeNotNull(latest.2) AS time, assumeNotNull(latest.3) AS due_by,
    groupArrayIf(state, closed_ms = 0) AS states, emptyArrayString() AS notices
FROM
(
    SELECT state, closed_ms
    FROM {table} AS r
    ARRAY JOIN `changes.episode` AS episode, `changes.state` AS state, `changes.closed_ms` AS closed_ms
    WHERE r.number <= latest.1 AND r.time > latest.2 - INTERVAL 2 DAY
    ORDER BY r.number DESC
    LIMIT 1 BY episode
)
