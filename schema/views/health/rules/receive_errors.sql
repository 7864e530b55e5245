-- revision: 1
-- A port received bad packets in the last hour.

-- thresholds:
('PortRcvErrors', 10., 'Bad packets an hour. Each is sent again from end to end')

-- condition:
in_use AND errors_in_hour['PortRcvErrors'] >= threshold['PortRcvErrors']

-- severity:
'warning'

-- key:
this_end

-- since:
errors_since['PortRcvErrors']

-- evidence:
concat('PortRcvErrors rose by ', toString(errors_in_hour['PortRcvErrors']), ' in an hour')

-- next step:
mend_cable
