-- revision: 2
-- A lane receives or sends less light than its module's own alarm limit.

-- thresholds:
('low_light_mw', 0.04, 'Milliwatts below which a lane is dim, if its module gives no limit of its own. That is -14 dBm')

-- terms:
-- A lane with a microwatt or less counts only if it was read since the link came up, because a link that is down is dark.
if(coalesce(light_at >= link_since, true), 0, 0.002) AS least_light,
least_sent >= least_light AND least_sent < sent_limit AS sends_little

-- condition:
in_use AND physical_at > 0 AND (sends_little OR least_received >= least_light AND least_received < received_limit)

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
