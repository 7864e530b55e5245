-- revision: 1
-- A link went down repeatedly in the last hour, and no reboot explains it.

-- thresholds:
('LinkDownedCounter', 2., 'Times an hour that a link goes down. Once is a reseated cable')

-- condition:
this_link AND link_downs >= threshold['LinkDownedCounter'] AND NOT rebooted

-- severity:
'critical'

-- key:
this_end

-- since:
link_downs_since

-- evidence:
concat('The link went down ', toString(link_downs), ' times in an hour')

-- next step:
mend_cable
