SELECT count() AS minutes, sum(m.capacity) AS capacity_minutes, min(m.rated) AS rated
FROM
(
    SELECT coalesce(sum(capacity_bps), 0) AS capacity, toBool(count(capacity_bps) = count()) AS rated
    FROM link_usage
    WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until) AND (src_guid, src_port) IN (@ports) AND bytes IS NOT NULL
        AND time IN (SELECT time FROM attributed_minutes WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until))
    GROUP BY time
) AS m
