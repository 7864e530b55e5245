SELECT number, to_offset, last_checksum, last_unix_ms, state
FROM {table}
WHERE topic = @topic AND partition = @partition
ORDER BY number DESC
LIMIT 1
