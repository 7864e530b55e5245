-- revision: 1
-- The master restarted in the last hour. Once is usually a change of its settings.
-- about: fabric
-- rows: sweeps
-- ends: at once

-- condition:
notEmpty(manager_restarts)

-- severity:
if(length(manager_restarts) > 1, 'warning', 'info')

-- key:
''

-- since:
manager_restarts[1].1

-- evidence:
concat('The subnet manager on ', manager_restarts[-1].2, ' restarted',
    if(length(manager_restarts) > 1, concat(' ', toString(length(manager_restarts)), ' times in an hour'), ''))

-- next step:
'Unless that was planned, see its log'
