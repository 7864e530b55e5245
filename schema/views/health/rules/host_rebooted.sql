-- revision: 2
-- A host's link went down and came back, but so did all its others at that time, or its adapter has forgotten it.
-- ends: at once

-- condition:
this_link AND shared_downs + forgotten_downs > 0 AND NOT link_out

-- severity:
'info'

-- key:
if(link_host = '', this_end, link_host)

-- since:
rebooted_since

-- evidence:
concat(
    if(shared_downs > 0, concat('All ', toString(host_links), ' links of the host went down and came back'), 'The switch saw the link go down, and the adapter has no record of it'),
    if(shared_downs + forgotten_downs > 1, concat(': ', toString(shared_downs + forgotten_downs), ' times in an hour'), ''))

-- next step:
'Nothing, if the reboot was meant'
