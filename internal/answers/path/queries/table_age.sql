-- What has become of the fabric since its forwarding tables last changed. A time of 0 is never.
WITH
    maxIf(time, change = 'routes_changed') AS routed,
    groupArrayIf(time, change IN ('link_added', 'link_removed', 'link_missing', 'link_returned', 'lid_changed', 'node_replaced')) AS changes
SELECT
    toUnixTimestamp64Milli(arrayMin(arrayFilter(t -> t > routed, changes))) AS outdated_ms,
    toUnixTimestamp64Milli(maxIf(time, change = 'routes_changed' AND endsWith(after, ' 0 tables') AND NOT endsWith(before, ' 0 tables'))) AS dropped_ms
FROM topology_changes
WHERE fabric = @fabric AND time <= fromUnixTimestamp64Milli(toInt64(@until_ms))
