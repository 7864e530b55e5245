-- Of several methods, the weakest is named.
SELECT src_guid, src_port, sum(u.bytes) AS bytes, sum(u.bytes * 8 / u.seconds) AS bps_minutes, min(u.method) AS method
FROM link_users AS u
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until) AND has(splitByChar(',', job), @job)
GROUP BY src_guid, src_port
