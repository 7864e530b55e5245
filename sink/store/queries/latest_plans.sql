-- It is run for every batch, on many tiny parts, where the planning that these settings turn off costs more than the reading.
SELECT partition, number, token
FROM {table}
WHERE topic = @topic AND ({from_numbers})
SETTINGS max_threads = 1, optimize_move_to_prewhere = 0, use_query_condition_cache = 0
