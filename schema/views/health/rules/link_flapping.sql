-- revision: 4
-- A link went down repeatedly in the last hour, at times when neither its host nor its switch restarted.

-- thresholds:
('LinkDownedCounter', 2., 'Times an hour that a link goes down. Once is a reseated cable')

-- condition:
this_link AND flaps - link_restarts >= threshold['LinkDownedCounter']

-- severity:
'critical'

-- key:
this_end

-- since:
flaps_since

-- evidence:
concat('The link went down ', toString(flaps - link_restarts), ' times in an hour',
    if(shared_downs + forgotten_downs > 0, ', apart from its host''s reboots', ''), if(link_restarts > 0, ', apart from its switch''s restarts', ''),
    if(down_reason != '' AND physical_at > flaps_since, concat('. The port last blamed ', down_reason), ''))

-- next step:
mend_cable
