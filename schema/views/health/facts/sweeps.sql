-- revision: 1
-- A row for each fabric that was swept in the last week. It has the columns that place a finding, all empty.
SELECT
    toString(fabric) AS fabric, '' AS guid, toUInt8(0) AS port, '' AS label, '' AS name,
    '' AS peer_guid, toUInt8(0) AS peer_port, '' AS peer_label, '' AS peer_name,
    argMax(failure, time) AS last_failure, max(time) AS last_sweep,
    arrayMin(arrayFilter(t -> t > last_success, groupArray(time))) AS failing_since, maxIf(time, failure = '') AS last_success,
    now64(3) - last_sweep > 3 * argMax(every_s, time) + 600 AS stopped
FROM {db}.topology_sweeps
WHERE time > now() - INTERVAL 7 DAY
GROUP BY fabric
