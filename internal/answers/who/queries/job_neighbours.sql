-- A job that has under a hundredth of a link is not taken to be on it.
SELECT job, user, uniqExact(src_guid, src_port) AS links, sum(u.bytes) AS bytes, min(u.method) AS method
FROM link_users AS u
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until) AND job != '' AND job != @job AND share >= 0.01
    AND (src_guid, src_port, time) IN
    (
        SELECT src_guid, src_port, time FROM link_users
        WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until) AND has(splitByChar(',', job), @job)
        GROUP BY src_guid, src_port, time
        HAVING sum(share) >= 0.01
    )
GROUP BY job, user
ORDER BY bytes DESC, job
