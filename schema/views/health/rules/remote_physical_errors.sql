-- revision: 1
-- A port received packets in the last hour that an earlier hop had marked as bad.

-- thresholds:
('PortRcvRemotePhysicalErrors', 10., 'Packets an hour that an earlier hop marked as bad')

-- condition:
in_use AND errors_in_hour['PortRcvRemotePhysicalErrors'] >= threshold['PortRcvRemotePhysicalErrors']

-- severity:
'warning'

-- key:
this_end

-- since:
errors_since['PortRcvRemotePhysicalErrors']

-- evidence:
concat('PortRcvRemotePhysicalErrors rose by ', toString(errors_in_hour['PortRcvRemotePhysicalErrors']), ' in an hour')

-- next step:
'An earlier hop damaged these packets: look for symbol or receive errors upstream'
