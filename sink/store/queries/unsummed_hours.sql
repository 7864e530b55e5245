SELECT toString(fabric) AS fabric, toInt64(hour) AS start_s, minutes_hash
FROM ({states})
WHERE summing = 0 AND (@fabric = '' OR fabric = @fabric) AND start_s >= @from AND start_s + 3600 <= @until
ORDER BY start_s DESC, fabric
