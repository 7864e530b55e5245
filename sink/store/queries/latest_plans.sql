-- The rows of plans.sql for several partitions at once.
SELECT partition, number, token
FROM {table}
WHERE topic = @topic AND ({from_numbers}) AND planned_at > now() - toIntervalDay(30)
ORDER BY partition, number, planned_at
LIMIT 1 BY partition, number
