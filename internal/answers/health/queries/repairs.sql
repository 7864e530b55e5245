-- An empty list of nodes stands for all.
SELECT fabric, time, guid, port, name, peer_guid, peer_port, peer_name, source, note, author
FROM link_repairs
WHERE (@fabric = '' OR fabric = @fabric)
    AND time >= fromUnixTimestamp64Milli(toInt64(@from_ms)) AND time <= fromUnixTimestamp64Milli(toInt64(@until_ms))
    AND (empty(@nodes) OR has(@nodes, guid) OR has(@nodes, peer_guid))
ORDER BY time DESC, fabric, name, port
