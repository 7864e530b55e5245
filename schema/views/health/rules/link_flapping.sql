-- revision: 2
-- A link went down repeatedly in the last hour, at times when its host did not reboot.

-- thresholds:
('LinkDownedCounter', 2., 'Times an hour that a link goes down. Once is a reseated cable')

-- condition:
this_link AND flaps >= threshold['LinkDownedCounter']

-- severity:
'critical'

-- key:
this_end

-- since:
flaps_since

-- evidence:
concat('The link went down ', toString(flaps), ' times in an hour', if(shared_downs + forgotten_downs > 0, ', apart from its host''s reboots', ''))

-- next step:
mend_cable
