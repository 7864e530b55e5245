-- revision: 6
-- A row for each port, with all that is known of it. Rules are about these rows unless they say otherwise.
SELECT
    *,
    max(node_dead) OVER (PARTITION BY fabric, link_key) AS at_dead_switch,
    arraySum(restart_counts) AS restarts,
    toDateTime64(arrayFirst((down, count) -> count > 0, peer_only_list, restart_counts).2, 3) AS restarts_since,
    max(restarts) OVER (PARTITION BY fabric, link_key) AS link_restarts,
    concat(guid, '/', toString(port)) AS this_end,
    kind != '' AND NOT link_out AND NOT at_dead_switch AS in_use,
    -- True at one end of each link, so that a rule about the link gives one finding.
    speaks_for_link AND kind != '' AND NOT at_dead_switch AS this_link,
    load >= threshold['uneven_utilization'] AND in_use AND kind = 'switch' AS is_hot,
    is_hot AND segment_links > 1 AND load >= threshold['uneven_ratio'] * segment_others AS hot_in_segment,
    -- Without a node, accept would end every other finding about a missing link too.
    concat('"ibscope topology accept ', if(fabric = 'default', '', concat('--fabric ', fabric, ' ')), guid) AS accept_node,
    concat(accept_node, ':', toString(port), '"') AS accept_link,
    -- What link_down and link_missing both say of a link that is out.
    concat(
        multiIf(link_disabled, 'The port is disabled', down_since IS NULL, 'The last sweep did not find the link', 'The link is down'),
        multiIf(link_host = '', '', NOT host_links_out, ', while the host has others that are up', '; with one link, a host that is off looks the same'),
        if(down_reason != '' AND coalesce(physical_at > out_since, false), concat('. The port blames ', down_reason), '')
    ) AS out_evidence,
    multiIf(
        coalesce(physical_state = 'Disabled', false), 'Enable it with "ibportstate {lid_and_port} enable"', link_disabled, 'Enable it with "ibportstate {peer_lid_and_port} enable"',
        kind = 'host' AND host_links_out, 'Check that the host is on, then reseat the cable', 'Reseat or replace the cable') AS out_remedy
FROM switch_facts
-- It is joined last, so that its columns do not pass through the windows above, which makes planning slow.
LEFT JOIN physical_facts USING (fabric, guid, port)
