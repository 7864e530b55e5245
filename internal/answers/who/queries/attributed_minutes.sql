-- The users' bytes go with the seconds that were stored beside them. Those in link_usage grow when late samples come.
SELECT time, max(m.seconds) AS seconds
FROM link_user_minutes AS m FINAL
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until)
    AND (src_guid, src_port) IN (@senders) AND (dst_guid, dst_port) IN (@receivers)
GROUP BY time
ORDER BY time
