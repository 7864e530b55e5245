-- revision: 2
-- A port spends much of its time waiting to send.

-- thresholds:
('xmit_wait_tick_ns', 4., 'Nanoseconds in a tick of PortXmitWait. Until it is set, the length follows from the rate of each link, and this default is not used'),
('congested_share', 0.1, 'The share of 10 minutes spent waiting to send, from which jobs notice')

-- condition:
in_use AND wait_share >= threshold['congested_share']

-- severity:
'warning'

-- key:
this_end

-- since:
usage_since

-- evidence:
concat(
    'The port waited to send for an estimated ', percent(wait_share), ' of ', wait_minutes, if(wait_minutes = '1', ' minute (', ' minutes ('), toString(round(waits_per_second)), ' ticks a second)',
    coalesce(concat(', at ', percent(load), ' utilization'), ''))

-- next step:
'Follow the waits downstream: the last port that waits is in front of the cause'
