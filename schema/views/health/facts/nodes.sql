-- revision: 1
-- Adds to each port what follows from all the links of its node, host, segment and fabric.
SELECT
    *,
    node_kind = 'switch' AND NOT max(watch = 'watched' AND missing_since IS NULL) OVER node
        AND max(link_out) OVER node AND NOT maxIf(link_up AND NOT link_out, kind = 'switch') OVER node AS node_dead,
    countIf(kind != '') OVER node AS node_links,
    countIf(speaks_for_link) OVER whole_host AS host_links,
    link_host != '' AND host_links > 1 AND min(link_out) OVER whole_host AS host_out,
    link_host != '' AND host_links > 1 AND min(link_downs > 0) OVER whole_host AS host_went_down,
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
