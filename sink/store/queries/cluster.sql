SELECT arrayMap(r -> r.2, arraySort(groupArray((replica_num, if(host_name LIKE '%:%', concat('[', host_name, ']'), host_name) || ':' || toString(if(@tls AND port = 9000, 9440, port)))))) AS replicas
FROM system.clusters
WHERE cluster = @cluster
GROUP BY shard_num
ORDER BY shard_num
