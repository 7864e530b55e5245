-- A worker that slept through the whole deduplication window can add a second row for a number.
SELECT
    number, to_offset, last_checksum, last_unix_ms, token, from_offset, fresh, rolls_up,
    max_gap_ms, max_agents, max_ports, last_snapshot, parts, version
FROM {table}
WHERE topic = @topic AND partition = @partition AND number >= @number
    -- The server drops expired plans in any order. Hiding them all leaves no gap after a plan that shows.
    AND planned_at > now() - toIntervalDay(30)
ORDER BY number, planned_at
LIMIT 1 BY number
