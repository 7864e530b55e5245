-- revision: 1
-- A link is stuck in Init or Armed.
-- ends: at once

-- thresholds:
('not_active_seconds', 120., 'Seconds in Init or Armed: many sweeps of a subnet manager')

-- condition:
speaks_for_link AND NOT link_out AND now64(3) - not_active_since >= threshold['not_active_seconds']

-- severity:
'critical'

-- key:
this_end

-- since:
not_active_since

-- evidence:
'The link has trained, but is stuck in Init or Armed, and carries no traffic'

-- next step:
'Check with sminfo that a subnet manager runs, and read its log'
