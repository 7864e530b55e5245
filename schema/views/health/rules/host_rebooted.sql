-- revision: 1
-- A host's link went down and came back, but so did all its others, or its adapter has forgotten it.

-- condition:
this_link AND link_downs > 0 AND rebooted AND NOT link_out

-- severity:
'info'

-- key:
if(link_host = '', this_end, link_host)

-- since:
link_downs_since

-- evidence:
if(host_went_down, 'All {n} links of the host went down and came back', 'The switch saw the link go down, and the adapter has no record of it')

-- next step:
'Nothing, if the reboot was meant'
