-- revision: 3
-- The raw, effective or symbol error rate is over NVIDIA's warning limit for such a link. Twice the limit is what NVIDIA calls an error.

-- thresholds:
('error_rate_factor', 1., 'Times NVIDIA''s warning limit that a raw, effective or symbol error rate may reach'),
('fewest_effective_errors', 10., 'The fewest effective errors that make a rate. Half of all healthy ports have some')

-- condition:
in_use AND worst.1 > threshold['error_rate_factor']

-- severity:
if(worst.3 > 2 * worst.4 * threshold['error_rate_factor'], 'critical', 'warning')

-- key:
this_end

-- since:
worst.5

-- evidence:
concat('The ', worst.2, ' bit error rate ', multiIf(worst.2 != 'raw', 'of the last 125 minutes is ', NOT raw_approximate, 'is ', raw_stuck, 'before its counter filled was about ', 'is about '),
    scientific(worst.3), ', and NVIDIA''s limit is ', scientific(worst.4))

-- next step:
concat(mend_cable, if(raw_stuck AND worst.2 = 'raw', '. Clear the counter too, with "perfquery -T -R {lid_and_port}"', ''))
