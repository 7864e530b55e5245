SELECT number, time, due_by, `changes.state` AS states, notices
FROM {table}
WHERE number >= @from AND (NOT @with_notices OR notEmpty(notices))
ORDER BY number, loaded_at
LIMIT 1 BY number
LIMIT @most
