SELECT
    fabric,
    countIf(watch != 'watched' AND node_kind != 'aggregation') AS unheard,
    countIf(watch = 'watched' AND measured_by = 'agent') AS by_agents,
    max(last_seen) AS newest
FROM port_status
WHERE kind != '' AND (@fabric = '' OR fabric = @fabric)
GROUP BY fabric
ORDER BY fabric
