-- port_states says cheaply when a fabric was last heard from, so only the hour before that is read.
SELECT toInt64(max(time))
FROM rollup_minutes
WHERE fabric = @fabric AND time <= now() AND time >= (SELECT toDateTime(max(time)) - 3600 FROM port_states WHERE fabric = @fabric AND time <= now())
