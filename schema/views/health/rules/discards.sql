-- revision: 1
-- A port dropped packets in the last hour that it could not send.

-- thresholds:
('PortXmitDiscards', 100., 'Discards an hour. A few follow any change of routes')

-- condition:
in_use AND errors_in_hour['PortXmitDiscards'] >= threshold['PortXmitDiscards']

-- severity:
'warning'

-- key:
this_end

-- since:
errors_since['PortXmitDiscards']

-- evidence:
concat('PortXmitDiscards rose by ', toString(errors_in_hour['PortXmitDiscards']), ' in an hour')

-- next step:
'Look for a stalled or congested port downstream, or a lower MTU'
