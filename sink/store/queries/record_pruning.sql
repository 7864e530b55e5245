INSERT INTO {table} (time, changed_at, pruned) SELECT DISTINCT toStartOfHour(time), 0, true FROM rollup_minutes WHERE toDate(time) = toDate(toDateTime(@start, 'UTC'))
