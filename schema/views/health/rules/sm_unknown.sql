-- revision: 1
-- The watcher cannot tell whether a subnet manager is master.
-- about: fabric
-- rows: sweeps
-- ends: at once

-- condition:
manager_state = 'unknown'

-- severity:
'unknown'

-- key:
''

-- since:
manager_state_since

-- evidence:
manager_evidence

-- next step:
'Run "sminfo", and check the subnet manager''s host, the local port and the M_Keys'
