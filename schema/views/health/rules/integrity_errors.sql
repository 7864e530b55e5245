-- revision: 1
-- A port saw a burst of physical errors in the last hour.

-- thresholds:
('LocalLinkIntegrityErrors', 1., 'Events an hour. One is already a burst of errors')

-- condition:
in_use AND errors_in_hour['LocalLinkIntegrityErrors'] >= threshold['LocalLinkIntegrityErrors']

-- severity:
'warning'

-- key:
this_end

-- since:
errors_since['LocalLinkIntegrityErrors']

-- evidence:
concat('LocalLinkIntegrityErrors rose by ', toString(errors_in_hour['LocalLinkIntegrityErrors']), ' in an hour')

-- next step:
mend_cable
