-- revision: 1
-- A link had to recover from errors in the last hour.

-- thresholds:
('LinkErrorRecoveryCounter', 3., 'Recoveries an hour. Each stalls the link, and one may be a touched cable')

-- condition:
in_use AND errors_in_hour['LinkErrorRecoveryCounter'] >= threshold['LinkErrorRecoveryCounter']

-- severity:
'warning'

-- key:
this_end

-- since:
errors_since['LinkErrorRecoveryCounter']

-- evidence:
concat('LinkErrorRecoveryCounter rose by ', toString(errors_in_hour['LinkErrorRecoveryCounter']), ' in an hour')

-- next step:
mend_cable
