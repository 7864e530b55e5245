SELECT max(time) FROM rollup_minutes
