SELECT groupUniqArray(toString(fabric)) FROM rollup_hours WHERE time >= now() - INTERVAL 7 DAY
