-- revision: 3
-- Splits the times that a link went down in the last hour into its host's reboots and its own flaps. The figures hold in
-- the row that speaks for the link. A down is (from, until, count), as in errors.sql.
-- It is three queries because ClickHouse copies an alias's expression into each use, which makes planning slow.
SELECT
    *,
    -- Ten or more are no reboots, but an agent that does not report this counter.
    if(unrecorded_downs BETWEEN 1 AND 9, unrecorded_downs, 0) AS forgotten_downs,
    least(toInt64(link_downs) - shared_downs, if(adapter_tells AND unrecorded_downs < 10, remembered_downs, toInt64(link_downs))) AS flaps,
    if(shared_downs > 0, first_unshared, if(unrecorded_downs BETWEEN 1 AND 9, first_remembered, link_downs_since)) AS flaps_since,
    if(shared_downs > 0, first_shared, if(first_unrecorded > 0, toDateTime64(first_unrecorded, 3), link_downs_since)) AS rebooted_since
FROM
(
    SELECT
        *,
        arraySum(shared_counts) AS shared_downs,
        toDateTime64(arrayFirst((down, shared) -> shared > 0, link_down_list, shared_counts).2, 3) AS first_shared,
        toDateTime64(arrayFirst((down, shared) -> shared < down.3, link_down_list, shared_counts).2, 3) AS first_unshared,
        arraySum(witnessed_list.3) - arraySum(adapter_down_list.3) AS unrecorded_downs,
        arrayFirst(down -> NOT arrayExists(other -> other.1 <= down.2 AND down.1 <= other.2, adapter_down_list), witnessed_list).2 AS first_unrecorded,
        arraySum(remembered_list.3) AS remembered_downs,
        toDateTime64(arrayMin(remembered_list.2), 3) AS first_remembered
    FROM
    (
        SELECT
            *,
            -- A reboot takes all of a host's links down together, to within 15 seconds. This is how many of each down all the others share.
            arrayMap(
                down -> if(NOT host_has_cables OR length(host_down_lists) < host_links, 0, least(down.3, arrayMin(
                    rail -> arraySum(other -> if(other.1 <= down.2 + 15 AND down.1 <= other.2 + 15, other.3, 0), rail), host_down_lists))),
                link_down_list) AS shared_counts,
            -- A bad cable counts at both ends, and an adapter that starts again has forgotten. It tells only of the time in which it was watched.
            node_kind = 'switch' AND adapter_from > 0 AS adapter_tells,
            arrayFilter(down -> node_kind = 'switch' AND down.2 > adapter_from AND down.2 <= adapter_until, down_list) AS witnessed_list,
            -- The newest downs are in neither list while an adapter that is watched has yet to be read.
            arrayConcat(adapter_down_list, arrayFilter(down -> down.2 <= adapter_from OR down.2 > adapter_until AND NOT adapter_watched, down_list)) AS remembered_list
        FROM node_facts
    )
)
