-- revision: 1
-- The raw error rate is far above the link's own past, in two intervals running.

-- thresholds:
('error_rate_rise', 10., 'Times its own past that a link''s raw error rate may reach. A rate below a hundredth of its limit never counts')

-- condition:
-- NVIDIA has no limit for some speeds. They get its laxest.
in_use AND usual_ber > 0 AND raw_ber >= threshold['error_rate_rise'] * usual_ber AND raw_ber >= if(raw_warning > 0, raw_warning, 5e-6) / 100 AND NOT raw_stuck

-- severity:
'warning'

-- key:
this_end

-- since:
if(toUnixTimestamp(rising_since) > 0, rising_since, physical_at)

-- evidence:
concat('The raw bit error rate has risen to ', scientific(raw_ber), ' from a usual ', scientific(usual_ber))

-- next step:
mend_cable
