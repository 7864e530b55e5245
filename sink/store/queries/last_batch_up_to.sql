-- Offsets before the last fresh start may be those of another log.
SELECT number, to_offset, last_checksum, last_unix_ms
FROM {table}
WHERE topic = @topic AND partition = @partition AND from_offset < to_offset AND to_offset <= @offset
    AND number >= (SELECT max(number) FROM {table} WHERE topic = @topic AND partition = @partition AND fresh)
ORDER BY number DESC, planned_at
LIMIT 1
