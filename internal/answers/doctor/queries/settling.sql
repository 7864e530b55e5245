-- An hour whose minutes are gone, or go within a day, is no longer settled, and does not count.
WITH (SELECT greatest(toStartOfHour(min(time)), if(@keep_days = 0, toDateTime(0), now() - toIntervalDay(@keep_days))) FROM rollup_minutes) AS first_hour
SELECT count() AS hours, min(time) AS oldest
FROM hour_states FINAL
WHERE changes > settled.1 AND time >= first_hour AND greatest(changed_at, time + 3600) < now() - @wait_s
