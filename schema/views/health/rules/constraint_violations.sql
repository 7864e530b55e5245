-- revision: 2
-- A port refused packets in the last hour for their partition key, or for being raw.
-- counters: PortXmitConstraintErrors PortRcvConstraintErrors

-- thresholds:
('PortXmitConstraintErrors', 10., 'Outbound partition-key or raw-packet violations an hour. A few follow a change of partitions'),
('PortRcvConstraintErrors', 10., 'Inbound partition-key or raw-packet violations an hour')

-- condition:
in_use AND errors_in_hour['{counter}'] >= threshold['{counter}']

-- severity:
'warning'

-- key:
concat(this_end, '/{counter}')

-- since:
errors_since['{counter}']

-- evidence:
concat('{counter} rose by ', toString(errors_in_hour['{counter}']), ' in an hour')

-- next step:
'Check the partition keys of the hosts that use this port against "smpquery pkeys {lid_and_port}", and look for raw packets'
