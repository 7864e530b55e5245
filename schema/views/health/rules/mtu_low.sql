-- revision: 2
-- A link's MTU is below the fabric's most common one.
-- ends: at once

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
'Compare MtuCap in "smpquery portinfo {lid_and_port}" and "smpquery portinfo {peer_lid_and_port}", and raise the lower one in its firmware'
