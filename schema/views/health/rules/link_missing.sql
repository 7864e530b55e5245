-- revision: 2
-- Sweeps no longer find the link, and nobody has accepted that.
-- ends: at once

-- condition:
this_link AND link_out AND NOT host_out AND missing_since IS NOT NULL

-- severity:
if(kind = 'switch', 'critical', 'warning')

-- key:
this_end

-- since:
out_since

-- evidence:
out_evidence

-- next step:
concat(out_remedy, '. If it is gone for good, run ', accept_link)
