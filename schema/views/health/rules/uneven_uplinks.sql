-- revision: 2
-- One uplink is nearly full while the switch's others are nearly idle.

-- condition:
is_hot AND NOT coalesce(hot_in_segment, false) AND peer_tier > tier AND uplinks > 1 AND load >= threshold['uneven_ratio'] * uplink_others

-- severity:
'warning'

-- key:
guid

-- since:
usage_since

-- evidence:
concat('This uplink ran at ', percent(load), ' for ', load_minutes, ' minutes, and the switch''s other ', toString(uplinks - 1), ' at ', percent(uplink_others), ' on average')

-- next step:
'Check the routing engine, and whether adaptive routing is on'
