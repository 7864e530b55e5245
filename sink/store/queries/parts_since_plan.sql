SELECT sum(parts)
FROM batch_plans
WHERE planned_at >= (SELECT min(planned_at) FROM batch_plans WHERE topic = @topic AND partition = @partition AND number = @number)
