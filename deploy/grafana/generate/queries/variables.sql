-- name: fabrics
SELECT DISTINCT toString(fabric) FROM snapshots ORDER BY 1

-- name: switches
SELECT DISTINCT e.1 AS guid, e.2 AS name
FROM links ARRAY JOIN [(src_guid, src_name, src_kind), (dst_guid, dst_name, dst_kind)] AS e
WHERE {fabric} AND e.3 = 'switch'
ORDER BY name, guid

-- name: nodes
SELECT DISTINCT e.1 AS guid, e.2 AS name
FROM links ARRAY JOIN [(src_guid, src_name), (dst_guid, dst_name)] AS e
WHERE {fabric}
ORDER BY name, guid

-- name: neighbours
SELECT DISTINCT if(src_guid = {src}, dst_guid, src_guid) AS guid, if(src_guid = {src}, dst_name, src_name) AS name
FROM links
WHERE {fabric} AND kind = 'switch' AND (src_guid = {src} OR dst_guid = {src})
ORDER BY name, guid

-- name: ports
SELECT toString(e.2) AS port, concat(port, ', to ', e.3) AS label
FROM links ARRAY JOIN [(src_guid, src_port, dst_name), (dst_guid, dst_port, src_name)] AS e
WHERE {fabric} AND e.1 = {src}
ORDER BY e.2

-- name: hosts
SELECT min(e.1) AS guid, e.2 AS host
FROM links ARRAY JOIN [(src_guid, src_host), (dst_guid, dst_host)] AS e
WHERE {fabric} AND host != ''
GROUP BY host
ORDER BY host

-- name: jobs
SELECT job, concat(job, ' of ', arrayStringConcat(arraySort(groupUniqArray(user)), ' or ')) AS label
FROM job_usage
WHERE {fabric} AND $__timeFilter(time)
GROUP BY job
ORDER BY sum(tx_bytes) DESC, job
LIMIT 2000

-- name: job_clusters
SELECT toString(cluster) AS name, if(name = '', 'none', name) AS label
FROM job_usage
WHERE {fabric} AND $__timeFilter(time) AND job = {job}
GROUP BY name
ORDER BY max(time) DESC, name DESC
