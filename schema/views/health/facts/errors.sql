-- revision: 3
-- Each port's errors of the last 125 minutes. errors_in_hour and errors_since are by the counter's name.
-- Errors in an interval in which the link went down come from its training again, and are not counted.
-- Nor are those of an interval that began before the link's last repair. Downs are kept, since they also tell when a host or a switch restarted.
-- down_list has the last hour's intervals in which it went down, oldest first, as (from, until, count), with times in Unix seconds.
SELECT
    toString(fabric) AS fabric, toString(guid) AS guid, port,
    mapFromArrays(groupArray(counter), groupArray(in_hour)) AS errors_in_hour,
    mapFromArrays(groupArray(counter), groupArray(first_in_hour)) AS errors_since,
    sumIf(in_12m, counter = 'SymbolErrorCounter') AS symbols_12m, sumIf(in_125m, counter = 'SymbolErrorCounter') AS symbols_125m,
    minIf(first, counter = 'SymbolErrorCounter') AS symbols_since,
    sumIf(in_hour, counter = 'LinkDownedCounter') AS downs, minIf(first_in_hour, counter = 'LinkDownedCounter') AS downs_since,
    sum(new_downs) AS downs_since_repair,
    arraySort(groupArrayArray(down_intervals)) AS down_list,
    arraySort(groupArrayIf(counter, stuck)) AS stuck_counters, minIf(stuck_from, stuck) AS stuck_since
FROM
(
    SELECT
        fabric, guid, port, toString(counter) AS counter,
        sumIf(counted, time > now() - 720) AS in_12m, sumIf(counted, time > now() - 3600) AS in_hour, sum(counted) AS in_125m,
        minIf(time, counted > 0) AS first, minIf(time, counted > 0 AND time > now() - 3600) AS first_in_hour,
        sumIf(increase, went_down AND time > now() - 3600 AND NOT before_repair) AS new_downs,
        groupArrayIf((toFloat64(time) - seconds, toFloat64(time), toInt64(increase)), went_down AND time > now() - 3600) AS down_intervals,
        argMax(saturated, time) AND max(time) > now() - 360 - max(seconds) AS stuck, minIf(time, saturated) AS stuck_from
    FROM
    (
        SELECT
            *, counter = 'LinkDownedCounter' AND increase > 0 AS went_down, toFloat64(time) - seconds < repaired_at(fabric, guid, port) AS before_repair,
            if((max(went_down) OVER (PARTITION BY fabric, guid, port, time) OR before_repair) AND NOT went_down, 0, increase) AS counted
        FROM {db}.port_errors
        WHERE time > now() - INTERVAL 125 MINUTE AND guid != ''
    )
    GROUP BY fabric, guid, port, counter
)
GROUP BY fabric, guid, port
