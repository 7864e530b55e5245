-- revision: 1
-- Another subnet manager became master in the last hour.
-- about: fabric
-- rows: sweeps
-- ends: at once

-- condition:
notEmpty(manager_failovers)

-- severity:
'warning'

-- key:
''

-- since:
manager_failovers[1].1

-- evidence:
concat('The subnet manager on ', manager_failovers[-1].2, ' took over from that on ', manager_failovers[-1].3,
    if(length(manager_failovers) > 1, concat(', which makes ', toString(length(manager_failovers)), ' failovers in an hour'), ''))

-- next step:
'Unless that was planned, see the former master''s log, and check that a standby is left'
