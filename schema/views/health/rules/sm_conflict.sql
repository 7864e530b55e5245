-- revision: 1
-- Several subnet managers are master. Two subnets that were just joined settle that by themselves, so it is critical only from the second sweep on.
-- about: fabric
-- rows: sweeps
-- ends: at once

-- condition:
manager_state = 'several'

-- severity:
if(manager_seen > manager_state_since, 'critical', 'warning')

-- key:
''

-- since:
manager_state_since

-- evidence:
manager_evidence

-- next step:
'Stop the one that should not run. Managers with different SM_Keys do not yield to each other'
