-- revision: 3
-- An error counter is at its maximum, and hides new errors.
-- ends: at once

-- condition:
in_use AND notEmpty(stuck_counters)

-- severity:
'warning'

-- key:
this_end

-- since:
stuck_since

-- evidence:
concat('At the maximum, where new errors do not show: ', arrayStringConcat(stuck_counters, ', '))

-- next step:
'Clear the port''s error counters with "perfquery -R {lid_and_port} 0x0fff", and see whether they rise again. This finding then takes some minutes to end'
