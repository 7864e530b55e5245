-- revision: 1
-- A lane receives or sends less light than its module's own alarm limit.

-- thresholds:
('low_light_mw', 0.04, 'Milliwatts below which a lane is dim, if its module gives no limit of its own. That is -14 dBm')

-- terms:
least_sent > 0 AND least_sent < sent_limit AS sends_little

-- condition:
in_use AND (sends_little OR least_received > 0 AND least_received < received_limit)

-- severity:
'warning'

-- key:
this_end

-- since:
dim_since

-- evidence:
concat('A lane ', if(sends_little, 'sends ', 'receives '), toString(if(sends_little, least_sent, least_received)),
    ' mW of light, and the limit is ', toString(round(if(sends_little, sent_limit, received_limit), 3)), ' mW')

-- next step:
if(sends_little, 'Replace the module at this end', mend_cable)
