SELECT
    from_host, to_host, job, user, method, folded > 0 AS small,
    sum(u.bytes) AS bytes, sum(u.bytes * 8 / u.seconds) AS bps_minutes, sum(u.samples) AS samples
FROM link_users AS u
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until) AND (src_guid, src_port) IN (@ports)
GROUP BY from_host, to_host, job, user, method, small
