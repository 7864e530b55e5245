SELECT toInt64(u.time) AS start_s, toBool(src_guid = @near) AS outwards,
    sumIf(bytes, u.utilization IS NOT NULL) * 8 / sumIf(capacity_bps * seconds, u.utilization IS NOT NULL) AS utilization
FROM link_usage AS u
WHERE fabric = @fabric AND time > toDateTime(@at) - 3600 AND time <= toDateTime(@at) AND (src_guid, src_port) IN (@ports)
GROUP BY start_s, outwards
ORDER BY start_s
