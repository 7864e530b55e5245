-- Hours before the first minute cannot be rebuilt, and are not read.
WITH (SELECT greatest(toStartOfHour(min(time)), toDateTime(@from)) FROM rollup_minutes) AS first_hour
SELECT toInt64(time) AS start_s, sum(ms) AS measured_ms
FROM
(
    SELECT time, sum(byte_ms + packet_ms + wait_ms + absent_ms) AS ms, 0 AS known_ms FROM rollup_hours WHERE time >= first_hour GROUP BY time
    UNION ALL
    SELECT time, 0, rollup_hours_ms FROM hour_states WHERE time >= first_hour
)
GROUP BY time
HAVING measured_ms > max(known_ms)
