-- The cables that some nodes had in a range. The snapshot at its end may lack some.
SELECT DISTINCT src_guid, src_port, dst_guid, dst_port
FROM link_user_minutes
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until) AND src_guid IN @nodes
ORDER BY src_guid, src_port, dst_guid, dst_port
