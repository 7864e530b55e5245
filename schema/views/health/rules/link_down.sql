-- revision: 2
-- An end says that the link is down.
-- ends: at once

-- condition:
this_link AND link_out AND NOT host_out AND missing_since IS NULL

-- severity:
if(kind = 'switch', 'critical', 'warning')

-- key:
this_end

-- since:
out_since

-- evidence:
out_evidence

-- next step:
concat(out_remedy, '. If it is gone for good, let "ibscope topology watch" sweep, then run ', accept_link)
