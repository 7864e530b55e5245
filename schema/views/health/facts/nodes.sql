-- revision: 5
-- Adds to each port what follows from all the links of its node, host, segment and fabric.
SELECT
    *,
    -- What the peers say of the node's links, as [links, down, up]. They have no say on a link that the node itself calls down.
    CAST([1, down_since IS NOT NULL AND link_out, peer_says_up], 'Array(UInt8)') AS peer_word,
    sumForEachIf(peer_word, state != 'Down' AND kind = 'switch') OVER node AS switches_word,
    sumForEachIf(peer_word, state != 'Down' AND kind = 'host') OVER node AS hosts_word,
    minIf(peer_guid, state != 'Down' AND down_since IS NOT NULL) OVER node != maxIf(peer_guid, state != 'Down' AND down_since IS NOT NULL) OVER node AS several_say_down,
    coalesce(max(seen_up_at) OVER node > maxIf(down_since, state != 'Down') OVER node, false) AS alive_since,
    max(watch = 'watched') OVER node AS node_watched, max(watch != 'unwatched') OVER node AS node_ever_heard,
    min(kind = '' OR link_out AND missing_since IS NOT NULL) OVER node AS lost_to_sweeps,
    -- The downs that only the peer recorded, and those of each link to a neighbouring switch that is heard from.
    arrayFilter(down -> NOT arrayExists(own -> own.1 <= down.2 AND down.1 <= own.2, down_list), peer_down_list) AS peer_only_list,
    kind = 'switch' AND peer_says_up AS to_neighbour,
    groupArrayIf(peer_only_list, to_neighbour AND notEmpty(peer_only_list)) OVER node AS neighbours_lists,
    countIf(to_neighbour) OVER node AS neighbour_links,
    minIf(peer_guid, to_neighbour) OVER node != maxIf(peer_guid, to_neighbour) OVER node AS has_several_neighbours,
    countIf(kind != '') OVER node AS node_links,
    countIf(speaks_for_link) OVER whole_host AS host_links,
    -- The planes of one port are links in one cable, and go down together when it does.
    concat(peer_guid, peer_port_guid) AS host_port,
    minIf(host_port, speaks_for_link) OVER whole_host != maxIf(host_port, speaks_for_link) OVER whole_host AS host_has_cables,
    min(link_out) OVER whole_host AS host_links_out,
    link_host != '' AND host_has_cables AND host_links_out AS host_out,
    groupArrayIf(link_down_list, speaks_for_link AND link_host != '' AND notEmpty(link_down_list)) OVER whole_host AS host_down_lists,
    maxIf(link_bps, NOT link_out) OVER segment AS segment_bps,
    countIf(load IS NOT NULL AND NOT link_out) OVER segment AS segment_links,
    (sumIf(load, NOT link_out) OVER segment - load) / (segment_links - 1) AS segment_others,
    countIf(load IS NOT NULL AND NOT link_out AND peer_tier > tier) OVER node AS uplinks,
    (sumIf(load, NOT link_out AND peer_tier > tier) OVER node - load) / (uplinks - 1) AS uplink_others,
    topKIf(1)(link_mtu, link_mtu IS NOT NULL AND kind != 'other') OVER whole_fabric[1] AS usual_mtu,
    countIf(watch = 'silent') OVER whole_fabric >= 0.9 * countIf(watch != 'unwatched') OVER whole_fabric AS fabric_silent
FROM link_facts
WINDOW
    node AS (PARTITION BY fabric, guid), whole_host AS (PARTITION BY fabric, link_host),
    segment AS (PARTITION BY fabric, guid, peer_guid), whole_fabric AS (PARTITION BY fabric)
