-- The newest checkpoint of each partition.
SELECT state
FROM checkpoints
ORDER BY number DESC
LIMIT 1 BY topic, partition
