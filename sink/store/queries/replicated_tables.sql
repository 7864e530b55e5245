SELECT name, create_table_query FROM system.tables WHERE database = currentDatabase() AND engine LIKE 'Replicated%'
