-- revision: 5
-- A link went down repeatedly in the last hour, at times when neither its host nor its switch restarted.

-- thresholds:
('LinkDownedCounter', 2., 'Times an hour that a link goes down. Once is a reseated cable')

-- terms:
least(flaps - link_restarts, toInt64(link_downs_since_repair)) AS own_flaps

-- condition:
this_link AND own_flaps >= threshold['LinkDownedCounter']

-- severity:
'critical'

-- key:
this_end

-- since:
flaps_since

-- evidence:
concat('The link went down ', toString(own_flaps), ' times in an hour',
    if(shared_downs + forgotten_downs > 0, ', apart from its host''s reboots', ''), if(link_restarts > 0, ', apart from its switch''s restarts', ''),
    if(down_reason != '' AND physical_at > flaps_since, concat('. The port last blamed ', down_reason), ''))

-- next step:
mend_cable
