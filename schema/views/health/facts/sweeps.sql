-- revision: 3
-- A row for each fabric that was swept in the last week. It has the columns that place a finding, all empty.
SELECT
    *, '' AS guid, toUInt8(0) AS port, '' AS label, '' AS name,
    '' AS peer_guid, toUInt8(0) AS peer_port, '' AS peer_label, '' AS peer_name
FROM
(
    SELECT
        toString(fabric) AS fabric,
        argMax(failure, time) AS last_failure, max(time) AS last_sweep,
        arrayMin(arrayFilter(t -> t > last_success, groupArray(time))) AS failing_since, maxIf(time, failure = '') AS last_success,
        argMaxIf(unanswered_links, time, failure = '') AS unanswered, maxIf(time, failure = '' AND unanswered_links = 0) AS last_whole,
        arrayFilter(t -> t > last_whole, groupArrayIf(time, unanswered_links > 0)) AS incomplete_sweeps,
        3 * argMax(every_s, time) + 600 AS longest_pause_s,
        now64(3) - last_sweep > longest_pause_s AS stopped,
        -- A watcher that has no way to ask the subnet manager does not overrule one that has.
        if(now64(3) - maxIf(time, sm_state != '') > longest_pause_s, '', argMaxIf(toString(sm_state), sm_time, sm_state != '')) AS manager_state,
        argMaxIf(sm_evidence, sm_time, sm_state != '') AS manager_evidence,
        maxIf(sm_time, sm_state != '') AS manager_seen
    FROM {db}.topology_sweeps
    WHERE time > now() - INTERVAL 7 DAY
    GROUP BY fabric
) AS swept
LEFT JOIN
(
    SELECT
        fabric, max(time) AS manager_state_since,
        -- Each is (time, name, former name), oldest first.
        arraySort(groupArrayIf((time, name, former_name), change = 'failover' AND time > now() - INTERVAL 1 HOUR)) AS manager_failovers,
        arraySort(groupArrayIf((time, name, former_name), change = 'restarted' AND time > now() - INTERVAL 1 HOUR)) AS manager_restarts
    FROM {db}.subnet_manager_changes
    GROUP BY fabric
) AS changed USING (fabric)
