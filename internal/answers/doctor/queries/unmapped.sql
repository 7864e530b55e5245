SELECT fabric, reason, any(remedy) AS remedy, count() AS ports, uniqExact(agent) AS agents, toString(min(agent)) AS example
FROM unmapped_ports
WHERE reason != 'no_snapshot' AND (@fabric = '' OR fabric = @fabric)
GROUP BY fabric, reason
ORDER BY fabric, reason
