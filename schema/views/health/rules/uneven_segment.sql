-- revision: 2
-- One link is nearly full while its parallel links are nearly idle. uneven_uplinks has the same thresholds.

-- thresholds:
('uneven_utilization', 0.8, 'The 10-minute utilization from which a link would gain by sharing its load'),
('uneven_ratio', 4., 'How many times the mean of its parallel links that must be. Static routes commonly give 2')

-- condition:
hot_in_segment

-- severity:
'warning'

-- key:
concat(guid, '/', peer_guid)

-- since:
usage_since

-- evidence:
concat('This link ran at ', percent(load), ' for ', load_minutes, ' minutes, and the other ', toString(segment_links - 1), ' of its segment at ', percent(segment_others), ' on average')

-- next step:
'Check the routing engine, and whether adaptive routing is on'
