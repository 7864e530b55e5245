-- A batch is planned seconds after its last message was written, so the least gap is the clocks'.
SELECT now() AS now, toInt64(min(toUnixTimestamp(planned_at) * 1000 - last_unix_ms)) AS receivers_behind_ms
FROM batch_plans
WHERE planned_at >= now() - INTERVAL 5 MINUTE
