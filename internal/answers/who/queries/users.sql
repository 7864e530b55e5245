SELECT from_host, to_host, job, cluster, user, method, folded > 0 AS small, sum(u.bytes) AS bytes, sum(u.samples) AS samples
FROM link_users AS u
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time <= toDateTime(@last)
    AND (src_guid, src_port) IN (@senders) AND (dst_guid, dst_port) IN (@receivers)
GROUP BY from_host, to_host, job, cluster, user, method, small
