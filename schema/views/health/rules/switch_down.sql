-- revision: 1
-- A switch is not heard from, and its links are down. It stands for all of them, and for its hosts.
-- about: node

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
'Check its power, then its management port'
