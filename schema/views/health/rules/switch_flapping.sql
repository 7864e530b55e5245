-- revision: 1
-- A switch restarted repeatedly in the last hour. It stands for the times that its links went down with it.
-- about: node

-- condition:
restarts >= threshold['LinkDownedCounter'] AND NOT node_dead

-- severity:
'critical'

-- key:
guid

-- since:
restarts_since

-- evidence:
concat('Its neighbours all lost the switch ', toString(restarts), ' times in an hour, and it has no record of that, so it restarted')

-- next step:
'Check its power, its temperature and its log. Its cables are not to blame'
