SELECT
    src_guid, src_port, src_name, dst_guid, dst_port, dst_name, cause, inferred, utilization, wait_share, unread_links,
    jobs, users, clusters, shares, margins, waiting_jobs, waiting_users, waiting_clusters, waiting_seconds, link_guids, link_ports, link_wait_shares
FROM congestion_roots
WHERE fabric = @fabric AND time = toDateTime(@minute)
ORDER BY arraySum(link_wait_shares) DESC, src_guid, src_port
