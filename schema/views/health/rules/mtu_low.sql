-- revision: 1
-- A link's MTU is below the fabric's most common one.

-- condition:
this_link AND in_use AND kind != 'other' AND link_mtu < usual_mtu

-- severity:
'warning'

-- key:
this_end

-- since:
link_since

-- evidence:
concat('The link''s MTU is ', toString(link_mtu), ', and most of the fabric''s is ', toString(usual_mtu))

-- next step:
'Compare MtuCap at both ends with "smpquery portinfo", and raise the lower one in its firmware'
