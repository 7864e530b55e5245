-- revision: 4
-- A link runs below what both ends have enabled, below its own past, below its segment's other links, or on one lane, at a rate that nobody has accepted.
-- ends: at once

-- terms:
greatest(coalesce(capacity_bps, 0), coalesce(former_bps, 0), coalesce(accepted_bps, 0)) AS past_bps,
-- The margin is for agents that give FDR's data rate rounded.
both_ends_told AND link_bps < 0.98 * enabled_bps AS below_enabled,
link_bps < 0.98 * past_bps AS below_past,
-- Splitting a port leaves two lanes, and only at XDR one.
link_lanes = 1 AND link_speed != 'XDR' AS one_lane,
both_ends_told AND link_lanes < 4 AND NOT one_lane AS is_split,
kind = 'switch' AND NOT is_split AND link_bps < 0.7 * segment_bps AS below_segment

-- condition:
this_link AND in_use AND (below_enabled OR below_past OR below_segment OR one_lane) AND NOT coalesce(link_bps >= 0.98 * accepted_bps, false)

-- severity:
'warning'

-- key:
this_end

-- since:
coalesce(link_since, snapshot_time)

-- evidence:
concat('The link runs at ', gbps(link_bps), multiIf(
    below_enabled, concat(' (', toString(link_lanes), 'x', link_speed, '), and both ends have ', toString(enabled_lanes), 'x', speed_names[enabled_speed], ' enabled'),
    below_past, concat(', and once ran at ', gbps(past_bps)),
    below_segment, concat(', and others of its segment at ', gbps(segment_bps)),
    ', on one lane'),
    coalesce(concat('. It was accepted at ', gbps(accepted_bps)), ''))

-- next step:
concat('Reset the port with "ibportstate {lid_and_port} reset", from a host whose route to it avoids this link. If it trains low again, reseat or replace the cable. If the rate is meant, run ', accept_link)
