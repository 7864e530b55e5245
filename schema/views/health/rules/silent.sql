-- revision: 2
-- A node's ports are no longer heard from, though their links are up. The view port_status applies the threshold.
-- about: port
-- ends: at once

-- thresholds:
('silent_seconds', 180., 'Seconds unheard, or three polling intervals and a minute if longer')

-- condition:
watch = 'silent' AND NOT fabric_silent AND in_use

-- severity:
'warning'

-- key:
guid

-- since:
last_seen

-- evidence:
if(node_links = 1, 'The port is no longer heard from', concat('Of the node''s ', toString(node_links), ' linked ports, {n} no longer report'))

-- next step:
if(measured_by = 'poller', 'See the poller''s log. If LIDs have moved, run "ibscope topology watch"', 'Check the node''s sFlow agent')
