SELECT guid, port, assumeNotNull(sum(raw_errors) / sum(bits)) AS raw_ber
FROM link_quality
WHERE fabric = @fabric AND time > toDateTime(@now) - 3600 AND time <= toDateTime(@until) AND (guid, port) IN (@ports) AND raw_errors IS NOT NULL AND bits IS NOT NULL
GROUP BY guid, port
