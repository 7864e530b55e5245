SELECT guid, port, counter, sum(e.increase) AS increase
FROM port_errors AS e
WHERE fabric = @fabric AND time > toDateTime(@from) AND time <= toDateTime(@until) + 60 AND time - seconds < toDateTime(@until)
    AND e.increase > 0 AND counter != 'PortFECCorrectableBlockCounter'
GROUP BY guid, port, counter
ORDER BY increase DESC, guid, port, counter
