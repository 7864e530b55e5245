SELECT
    time, assumeNotNull(sum(u.bytes)) * 8.0 AS bits, coalesce(sum(capacity_bps * seconds), 0) AS capacity_bits,
    toBool(count(capacity_bps) = count()) AS rated
FROM link_usage AS u
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until)
    AND (src_guid, src_port) IN (@senders) AND (dst_guid, dst_port) IN (@receivers) AND u.bytes IS NOT NULL
GROUP BY time
ORDER BY time
