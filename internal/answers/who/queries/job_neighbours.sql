-- Each other job on each link, in the minutes in which this one was there too.
-- A job that has under a hundredth of a link is not taken to be on it.
SELECT
    other.1 AS job, other.2 AS cluster, src_guid, src_port, min(p.method) AS method,
    if(position(users, ',') = 0, toString(users), owner) AS user,
    sumIf(p.bytes, length(members) = 1) AS bytes, sumIf(p.bytes, length(members) > 1) AS joint_bytes
FROM
(
    SELECT src_guid, src_port, method, bytes, users, members, arrayJoin(others) AS other
    FROM parts
    WHERE share >= 0.01
        AND (src_guid, src_port, time) GLOBAL IN (SELECT src_guid, src_port, time FROM parts WHERE is_own GROUP BY ALL HAVING sum(share) >= 0.01)
) AS p
GLOBAL LEFT JOIN
(
    -- A row's list of users does not say whose each job is.
    SELECT (job, toString(cluster)) AS owned, toString(min(user)) AS owner
    FROM job_usage
    WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until)
    GROUP BY owned
) AS o ON other = owned
GROUP BY job, cluster, user, src_guid, src_port
