SELECT link_end.1 AS end_guid, link_end.2 AS end_port, max(time) AS repaired
FROM link_repairs
ARRAY JOIN [(guid, port), (peer_guid, peer_port)] AS link_end
WHERE fabric = @fabric AND time > toDateTime(@now) - INTERVAL 1 DAY
GROUP BY end_guid, end_port
