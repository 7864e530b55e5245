-- revision: 2
-- The last sweep failed or was refused, or sweeps have stopped.
-- about: fabric
-- rows: sweeps
-- ends: at once

-- condition:
last_failure != '' OR stopped

-- severity:
'warning'

-- key:
''

-- since:
if(stopped, last_sweep, failing_since)

-- evidence:
if(stopped, 'The fabric is no longer swept, so changes to it do not show', concat('The stored topology stands, because the last sweep failed: ', last_failure))

-- next step:
if(stopped, 'Start "ibscope topology watch"', 'Run ibnetdiscover by hand, and check that it goes through a port of this fabric')
