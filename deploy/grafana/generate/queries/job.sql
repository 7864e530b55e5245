-- Two clusters can give out one id. The panels are about the job that was on the fabric last within the range.
-- Its minutes have no cluster if they were attributed before it had one.

-- name: {job_cluster}
(SELECT argMax(toString(cluster), (time, cluster)) FROM job_usage WHERE {fabric} AND $__timeFilter(time) AND job = {job})

-- name: {job_members}
arrayZip(splitByChar(',', u.job), arrayResize(splitByChar(',', u.cluster), length(splitByChar(',', u.job)), toString(u.cluster)))

-- name: {job_names}
[({job}, ''), ({job}, ifNull({job_cluster}, ''))]

-- name: {job_rows}
link_users AS u WHERE {job_lately} AND hasAny({job_members}, {job_names})

-- name: job_runs
SELECT job, cluster, user, account, name, state, start, end, length(hosts) AS hosts, if(has({job_names}, (job, toString(cluster))), 'yes', 'no') AS shown
FROM jobs
WHERE job = {job}
ORDER BY start DESC, cluster

-- name: job_traffic
SELECT {minute_step} AS time, carried.1 AS side, avg(carried.2) * 8 / 60 AS rate
FROM (SELECT time AS minute, tx_bytes, rx_bytes FROM job_usage WHERE {fabric} AND $__timeFilter(time) AND has({job_names}, (job, toString(cluster))))
ARRAY JOIN [('sent', tx_bytes), ('received', rx_bytes)] AS carried
GROUP BY time, side
ORDER BY time, side

-- name: job_links
SELECT
    src_guid, src_port, any(sender) AS "from", any(receiver) AS "to",
    sum(m.bytes) * 8 / sum(m.seconds) AS rate, sum(m.bytes) / sum(m.bytes / m.share) AS share, min(m.method) AS method
FROM
(
    SELECT
        src_guid, src_port, concat(any(src_name), ' [', toString(src_port), ']') AS sender, any(concat(dst_name, ' [', toString(dst_port), ']')) AS receiver,
        sum(u.bytes) AS bytes, any(u.seconds) AS seconds, sum(u.share) AS share, min(u.method) AS method
    FROM {job_rows}
    GROUP BY src_guid, src_port, time
) AS m
GROUP BY src_guid, src_port
ORDER BY rate DESC
LIMIT 20

-- name: job_neighbours
SELECT
    other.1 AS job, other.2 AS cluster, argMin(n.user, length(n.user)) AS user,
    uniqExact(src_guid, src_port) AS links, sum(n.bytes) AS bytes, min(n.method) AS method
FROM
(
    SELECT arrayJoin({job_members}) AS other, user, src_guid, src_port, bytes, method
    FROM link_users AS u
    WHERE {job_lately} AND job != '' AND share >= 0.01
        AND (src_guid, src_port, time) GLOBAL IN
        (
            SELECT src_guid, src_port, time
            FROM (SELECT src_guid, src_port, time, sum(u.share) AS part, sum(u.bytes) AS sent, max(sent) OVER () AS most FROM {job_rows} GROUP BY src_guid, src_port, time)
            WHERE part >= 0.01 AND sent > most / 200
        )
) AS n
WHERE NOT has({job_names}, other)
GROUP BY job, cluster
ORDER BY bytes DESC
LIMIT 20
