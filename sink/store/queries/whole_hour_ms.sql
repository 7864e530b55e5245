SELECT sum(byte_ms + packet_ms + wait_ms + absent_ms) AS n FROM rollup_hours WHERE time = toDateTime(@start)
