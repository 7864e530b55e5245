SELECT sum(parts) AS n
FROM {table}
WHERE planned_at >= (SELECT min(planned_at) FROM {table} WHERE topic = @topic AND partition = @partition AND number = @number)
