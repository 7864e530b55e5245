-- name: error_rate
sumIf(q.{1}_errors, q.bits IS NOT NULL) / sumIf(toFloat64(q.bits), q.{1}_errors IS NOT NULL)

-- name: link_readings
{fabric} AND $__timeFilter(q.time) AND (guid, port) IN {link_ends}

-- name: switch_readings
{fabric} AND $__timeFilter(s.time) AND guid = {src}

-- name: dimmest
if(empty({1}), NULL, arrayMin({1}))

-- name: reading_step
-- Readings have milliseconds, and versions of ClickHouse differ in whether a step of such a time keeps them.
toStartOfInterval(toDateTime({1}, 'UTC'), toIntervalSecond(step))
