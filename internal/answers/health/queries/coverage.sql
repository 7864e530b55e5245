-- A missing link is a finding already. A port that a poller reads has no waits if its counter is full, or if it has none.
WITH
    watch != 'watched' AND node_kind != 'aggregation' AND missing_since IS NULL AS is_unheard,
    measured_by = 'poller' AND state = 'Active' AND node_kind != 'aggregation' AND (fabric, guid, port) GLOBAL NOT IN
    (
        SELECT toString(fabric), toString(guid), port FROM port_samples AS s
        WHERE s.measured_by = 'poller' AND time >= now() - INTERVAL 10 MINUTE AND (@fabric = '' OR fabric = @fabric)
        GROUP BY fabric, guid, port
        HAVING argMax(xmit_wait_ticks IS NOT NULL, time)
    ) AS lacks_waits,
    concat(name, ' [', toString(port), ']') AS place
SELECT
    fabric,
    countIf(is_unheard) AS unheard, minIf(place, is_unheard) AS first_unheard,
    countIf(watch = 'watched' AND measured_by = 'agent') AS by_agents,
    countIf(lacks_waits) AS without_waits, minIf(place, lacks_waits) AS first_without_waits,
    max(last_seen) AS newest
FROM port_status
WHERE kind != '' AND (@fabric = '' OR fabric = @fabric)
GROUP BY fabric
ORDER BY fabric
