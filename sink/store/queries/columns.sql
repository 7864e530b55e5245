SELECT table, groupArray(name) AS columns
FROM system.columns
WHERE database = currentDatabase() AND table IN (SELECT name FROM system.tables WHERE database = currentDatabase() AND engine != 'View')
GROUP BY table
