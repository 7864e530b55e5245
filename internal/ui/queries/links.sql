SELECT src_guid, src_port, src_name, dst_guid, dst_port, dst_name, capacity_bps, utilization
FROM link_usage
WHERE fabric = @fabric AND time = toDateTime(@at) AND (src_guid, src_port) IN (@ports)
