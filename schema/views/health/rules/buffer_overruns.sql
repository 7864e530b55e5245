-- revision: 2
-- A port's receive buffer overran in the last hour.

-- thresholds:
('ExcessiveBufferOverrunErrors', 1., 'Events an hour. Flow control should allow none')

-- condition:
in_use AND errors_in_hour['ExcessiveBufferOverrunErrors'] >= threshold['ExcessiveBufferOverrunErrors']

-- severity:
'warning'

-- key:
this_end

-- since:
errors_since['ExcessiveBufferOverrunErrors']

-- evidence:
concat('ExcessiveBufferOverrunErrors rose by ', toString(errors_in_hour['ExcessiveBufferOverrunErrors']), ' in an hour')

-- next step:
'Compare the MTU and the virtual lanes in "smpquery portinfo {lid_and_port}" and "smpquery portinfo {peer_lid_and_port}", then check the cable'
