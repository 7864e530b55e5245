-- A whole id is found at any time. A part of one, a user and a job's name are looked for in the day before.
SELECT job, cluster, argMax(user, start) AS owner, argMax(name, start) AS title
FROM jobs
WHERE job = @text
    OR start < toDateTime(@until) AND counted_until > toDateTime(@until) - 86400
        AND (startsWith(job, @text) OR startsWith(lowerUTF8(user), lowerUTF8(@text)) OR positionCaseInsensitiveUTF8(name, @text) > 0)
GROUP BY job, cluster
ORDER BY job = @text DESC, max(counted_until) DESC, job, cluster
LIMIT @limit
