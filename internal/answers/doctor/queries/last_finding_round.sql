SELECT time, toBool(due_by < now64(3)) AS overdue FROM finding_rounds ORDER BY number DESC LIMIT 1
