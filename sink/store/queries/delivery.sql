-- Step 0 stands for the highest. Durations are in nanoseconds, as Go has them.
SELECT
    toString(d.target) AS target, step, toString(d.owner) AS owner, toInt64(lease_ms) * 1000000 AS lease,
    briefing, round, delivered, failure, firing, (toUnixTimestamp64Micro(now64(6)) - toUnixTimestamp64Micro(time)) * 1000 AS age
FROM {table} AS d
WHERE d.target = @target AND step = if(@step = 0, (SELECT max(step) FROM {table} WHERE target = @target), @step)
ORDER BY time
LIMIT 1
