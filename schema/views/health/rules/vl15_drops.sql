-- revision: 1
-- A port dropped management packets in the last hour.

-- thresholds:
('VL15Dropped', 100., 'Management packets dropped an hour. They have no flow control, and a few are retried unnoticed')

-- condition:
in_use AND errors_in_hour['VL15Dropped'] >= threshold['VL15Dropped']

-- severity:
'warning'

-- key:
this_end

-- since:
errors_since['VL15Dropped']

-- evidence:
concat('VL15Dropped rose by ', toString(errors_in_hour['VL15Dropped']), ' in an hour')

-- next step:
'Find what floods the node with management queries, and slow it down'
