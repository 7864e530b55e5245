-- revision: 2
-- A switch has not been heard from since its neighbours lost it, or sweeps no longer find it. It stands for all of them, and for its hosts.
-- about: node
-- ends: at once

-- condition:
node_dead

-- severity:
'critical'

-- key:
guid

-- since:
out_since

-- evidence:
concat('The switch is not heard from, and none of its ', toString(node_links), ' links is seen to be up')

-- next step:
concat('Check its power, then its management port', if(lost_to_sweeps, concat('. If it is gone for good, run ', accept_node, '"'), ''))
