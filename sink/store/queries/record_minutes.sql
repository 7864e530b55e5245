INSERT INTO {table} (time, changed_at, settled)
SELECT start, 0, (seen, id) FROM (SELECT 1) ARRAY JOIN @starts AS start, @changes AS seen, @ids AS id
