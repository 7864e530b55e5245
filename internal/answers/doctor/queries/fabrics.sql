-- last_period comes from the index alone, and spares max(time) a scan of the whole table.
WITH
    greatest((SELECT max(toStartOfTenMinutes(time)) FROM raw_samples), (SELECT max(toStartOfTenMinutes(time)) FROM node_polls)) AS last_period,
    (
        SELECT least(max(time), now64(3)) - INTERVAL 20 MINUTE
        FROM (SELECT time FROM raw_samples WHERE time >= last_period UNION ALL SELECT time FROM node_polls WHERE time >= last_period)
    ) AS since
SELECT
    fabric,
    max(time) AS newest,
    count() AS ports,
    countIf(is_linked) AS linked_ports,
    countIf(overdue) AS overdue_ports,
    minIf(if(name = '', agent, concat(agent, ' (', name, ')')), overdue) AS overdue_agent,
    uniqExactIf(agent, NOT has_bytes) AS agents_without_bytes,
    minIf(agent, NOT has_bytes) AS agent_without_bytes,
    countIf(over_capacity) AS ports_over_capacity,
    minIf(concat(name, ' [', toString(port), ']'), over_capacity) AS port_over_capacity
FROM
(
    SELECT
        fabric, agent,
        max(r.time) AS time, argMax(r.peer_guid, r.time) != '' AS is_linked, argMax(r.name, r.time) AS name, argMax(r.port, r.time) AS port,
        -- The port's period is the median of its intervals, since one that spans an outage is longer.
        toUnixTimestamp64Milli(time) + greatest(@least_silence_ms, medianExactLow(toUInt32(round(seconds * 1000))) + @delay_ms) < @now_ms AS overdue,
        -- The poller leaves an adapter's traffic to its switch.
        max(tx_bytes IS NOT NULL AND rx_bytes IS NOT NULL OR measured_by = 'poller' AND coalesce(tx_bytes, rx_bytes, tx_packets, rx_packets) IS NULL) AS has_bytes,
        -- Over many intervals, so that an agent that reads its counters a little late raises no alarm.
        is_linked AND count(capacity_bps) = count()
            AND greatest(sum(coalesce(tx_bytes, 0)), sum(coalesce(rx_bytes, 0))) * 8.0 > 1.02 * sum(coalesce(capacity_bps, 0) * seconds) AS over_capacity
    FROM port_samples AS r
    WHERE r.time >= since AND (@fabric = '' OR fabric = @fabric)
    GROUP BY fabric, agent, sub_agent, ifindex
    -- A node that was taken out of the topology is not expected to report.
    HAVING NOT (overdue AND is_linked AND (toString(fabric), toString(argMax(r.guid, r.time))) GLOBAL NOT IN
        (SELECT toString(fabric), toString(arrayJoin([src_guid, dst_guid])) FROM links))
)
GROUP BY fabric
ORDER BY fabric
