-- revision: 1
-- All the links of a host with several are down.
-- ends: at once

-- condition:
this_link AND host_out

-- severity:
'warning'

-- key:
link_host

-- since:
out_since

-- evidence:
concat('All {n} links of ', link_host, ' are down, so the host is off or rebooting')

-- next step:
'Check the host. Its cables are not to blame'
