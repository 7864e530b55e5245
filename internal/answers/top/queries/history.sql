SELECT toInt64(u.time) AS start_s, toBool(has(@near, src_guid)) AS outwards,
    sumIf(bytes, u.utilization IS NOT NULL) * 8 / sumIf(capacity_bps * seconds, u.utilization IS NOT NULL) AS utilization,
    max(u.wait_share) AS wait_share
FROM link_usage AS u
WHERE fabric = @fabric AND time > toDateTime(@at) - 3600 AND time <= toDateTime(@at) AND (src_guid, src_port) IN (@ports)
GROUP BY start_s, outwards
ORDER BY start_s
