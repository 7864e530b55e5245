-- revision: 1
-- No subnet manager is master. A standby takes most of a minute to take over, so it is critical only from the second sweep on.
-- about: fabric
-- rows: sweeps
-- ends: at once

-- condition:
manager_state = 'none'

-- severity:
if(manager_seen > manager_state_since, 'critical', 'warning')

-- key:
''

-- since:
manager_state_since

-- evidence:
concat(manager_evidence, '. Until one is, no link comes up and no fault is routed around')

-- next step:
'Start the subnet manager, and see its log. "sminfo" shows the master'
