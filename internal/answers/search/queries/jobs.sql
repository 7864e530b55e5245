-- A whole id is found at any time, with the tasks of an array that has it. A part of an id, a user and a job's name are looked for in the day before.
WITH match(@text, '^[0-9]') AND (job = @text OR arrayExists(mark -> startsWith(job, concat(@text, mark)), ['_', '+', '[', '.'])) AS has_id
SELECT job, cluster, argMax(user, start) AS owner, argMax(name, start) AS title, toBool(has_id OR job = @text) AS is_whole_id
FROM jobs
WHERE has_id
    OR start < toDateTime(@until) AND counted_until > toDateTime(@until) - 86400
        AND (startsWith(job, @text) OR startsWith(lowerUTF8(user), lowerUTF8(@text)) OR positionCaseInsensitiveUTF8(name, @text) > 0)
GROUP BY job, cluster
ORDER BY is_whole_id DESC, max(counted_until) DESC, job, cluster
LIMIT @limit
