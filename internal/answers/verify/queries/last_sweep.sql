-- The fabric's last sweep that worked. With none, the time is in 1970.
SELECT max(time) AS last_sweep, argMax(unanswered_links, time) AS unanswered
FROM topology_sweeps
WHERE fabric = @fabric AND failure = ''
