-- Parts that the other files name in braces. Only GUIDs, numbers, and names that ibscope has
-- checked are pasted in, because Grafana's quoting does not escape a backslash.

-- name: fabric
fabric = ${fabric:singlequote}

-- name: src
${src:singlequote}

-- name: dst
${dst:singlequote}

-- name: port
toUInt8OrZero(${port:singlequote})

-- name: job
${job:singlequote}

-- name: by_hours
($__toTime - $__fromTime > 10800 OR $__fromTime < now() - INTERVAL 100 DAY)

-- name: in_minutes
NOT {by_hours} AND {fabric} AND $__timeFilter(time)

-- name: hour_range
{by_hours} AND time >= toStartOfHour($__fromTime) AND time <= $__toTime

-- name: in_hours
{fabric} AND {hour_range}

-- name: link_usage
(SELECT * FROM link_usage WHERE {in_minutes} UNION ALL SELECT * FROM link_usage_hourly WHERE {in_hours})

-- name: segment_usage
(SELECT * FROM segment_usage WHERE {in_minutes} UNION ALL SELECT * FROM segment_usage_hourly WHERE {in_hours})

-- name: link_users
(SELECT * FROM link_users WHERE {in_minutes} UNION ALL SELECT * FROM link_users_hourly WHERE {in_hours})

-- name: step
toStartOfInterval(u.time, toIntervalSecond(greatest($__interval_s, 60)))

-- name: minute_step
toStartOfInterval(minute, toIntervalSecond(greatest($__interval_s, 60)))

-- name: mean_rate
sum(u.bytes) * 8 / sumIf(u.seconds, u.bytes IS NOT NULL)

-- name: mean_utilization
sum(u.utilization * u.capacity_bps * u.seconds) / sumIf(u.capacity_bps * u.seconds, u.utilization IS NOT NULL)

-- name: segment_mean_rate
sum(u.bytes) * 8 / sumIf(u.span_seconds, u.bytes IS NOT NULL)

-- name: segment_mean_utilization
sumIf(u.bytes, u.utilization IS NOT NULL) * 8 / sum(u.capacity_bits)

-- name: waiting
avgWeighted(u.wait_share, u.wait_seconds)

-- name: direction
concat(src_name, ' → ', dst_name)

-- name: finding_ends
if(guid = '', 'the fabric', concat(name, ' [', toString(port), ']')) AS "from", if(peer_guid = '', '', concat(peer_name, ' [', toString(peer_port), ']')) AS "to"

-- name: general_mutes
(SELECT fabric, guid FROM health_mutes WHERE finding = '' AND port = 0)

-- name: ends
(SELECT e.1 AS guid, e.2 AS port, e.3 AS far_guid, e.4 AS far_port, e.5 AS host FROM links
    ARRAY JOIN [(src_guid, src_port, dst_guid, dst_port, src_host), (dst_guid, dst_port, src_guid, src_port, dst_host)] AS e WHERE {fabric})

-- name: on_segment
(src_guid, dst_guid) IN (({src}, {dst}), ({dst}, {src}))

-- name: segment_ports
src_guid = {src} AND dst_guid = {dst}

-- name: link_ends
(SELECT {src}, {port} UNION ALL SELECT far_guid, far_port FROM {ends} WHERE guid = {src} AND port = {port})

-- name: on_link
(src_guid, src_port) IN {link_ends}

-- name: host
(SELECT any(host) FROM {ends} WHERE guid = {src})

-- name: nodes
(SELECT DISTINCT guid FROM {ends} WHERE guid = {src} OR host = nullIf({host}, ''))

-- name: far_ends
(SELECT far_guid, far_port FROM {ends} WHERE guid = {src} OR host = nullIf({host}, ''))

-- name: users_table
job, cluster, user, method, sum(u.bytes) / sum(sum(u.bytes)) OVER () AS share, sum(u.bytes) AS bytes, if(sum(samples) > 0, 1.96 / sqrt(sum(samples)), NULL) AS margin

-- name: users_order
GROUP BY job, cluster, user, method ORDER BY bytes DESC LIMIT 50

-- name: jobs_series
{minute_step} AS time, label, sum(bps) / any(minutes) AS rate
FROM
(
    SELECT
        minute, bits / max(longest) OVER (PARTITION BY minute) AS bps, uniqExact(minute) OVER (PARTITION BY {minute_step}) AS minutes,
        concat(if(job = '', 'no job', job), if(cluster != '' AND uniqExact(cluster) OVER (PARTITION BY job) > 1, concat(' in ', cluster), ''), ' (', method, ')') AS label
    FROM
    (
        SELECT time AS minute, job, cluster, method, sum(bytes) * 8 AS bits, max(seconds) AS longest

-- name: jobs_series_end
        GROUP BY minute, job, cluster, method
    )
)
GROUP BY time, label
ORDER BY time, label

-- name: cluster
${cluster:singlequote}

-- name: job_owner
(SELECT argMax((toString(cluster), toString(user)), (cluster = {cluster}, time, cluster, user)) FROM job_usage WHERE {fabric} AND $__timeFilter(time) AND job = {job})

-- name: is_the_job
job = {job} AND if(cluster = '' OR {job_owner}.1 = '', user = {job_owner}.2, cluster = {job_owner}.1)

-- name: job_members
arrayZip(splitByChar(',', u.job), arrayResize(splitByChar(',', u.cluster), length(splitByChar(',', u.job)), toString(u.cluster)))

-- name: member_is_the_job
member.1 = {job} AND if(member.2 = '' OR {job_owner}.1 = '', has(splitByChar(',', u.user), {job_owner}.2), member.2 = {job_owner}.1)

-- name: job_rows
link_users AS u WHERE {job_lately} AND arrayExists(member -> {member_is_the_job}, {job_members})

-- name: job_lately
{fabric} AND time > {job_last_minute} - 300 AND time <= {job_last_minute}

-- name: job_last_minute
(SELECT max(time) FROM job_usage WHERE {fabric} AND $__timeFilter(time) AND {is_the_job})
