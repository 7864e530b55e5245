SELECT src_guid, src_port, sum(m.seconds) AS seconds
FROM link_user_minutes AS m FINAL
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until)
    AND (src_guid, src_port) IN (@senders) AND (dst_guid, dst_port) IN (@receivers)
GROUP BY src_guid, src_port
