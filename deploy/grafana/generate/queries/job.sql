-- name: job_runs
SELECT job, user, account, name, state, start, end, length(hosts) AS hosts FROM jobs WHERE job = {job} ORDER BY start DESC

-- name: job_traffic
SELECT {minute_step} AS time, carried.1 AS side, avg(carried.2) * 8 / 60 AS rate
FROM (SELECT time AS minute, tx_bytes, rx_bytes FROM job_usage WHERE {fabric} AND $__timeFilter(time) AND job = {job})
ARRAY JOIN [('sent', tx_bytes), ('received', rx_bytes)] AS carried
GROUP BY time, side
ORDER BY time, side

-- name: job_links
SELECT
    src_guid, src_port, concat(any(src_name), ' [', toString(src_port), ']') AS "from", any(concat(dst_name, ' [', toString(dst_port), ']')) AS "to",
    sum(bytes * 8 / seconds) / uniqExact(time) AS rate, sum(u.share) / uniqExact(time) AS share, min(u.method) AS method
FROM link_users AS u
WHERE {job_lately} AND has(splitByChar(',', job), {job})
GROUP BY src_guid, src_port
ORDER BY rate DESC
LIMIT 20

-- name: job_neighbours
SELECT job, user, uniqExact(src_guid, src_port) AS links, sum(u.bytes) AS bytes, min(u.method) AS method
FROM link_users AS u
WHERE {job_lately} AND job NOT IN ('', {job}) AND share >= 0.01
    AND (src_guid, src_port, time) IN (SELECT src_guid, src_port, time FROM link_users WHERE {job_lately} AND has(splitByChar(',', job), {job}) AND share >= 0.01)
GROUP BY job, user
ORDER BY bytes DESC
LIMIT 20
