-- revision: 1
-- Sweeps find a cable at other ports than it had, and nobody has accepted that.
-- rows: moves
-- ends: at once

-- condition:
true

-- severity:
'warning'

-- key:
home_end

-- since:
moved_at

-- evidence:
if(is_found, concat('The cable has moved. It was ', home), 'The cable has not been found since another took its port')

-- next step:
concat('Put the cable back. If the change is meant, run "ibscope topology accept ', if(fabric = 'default', '', concat('--fabric ', fabric, ' ')),
    if(is_found, concat(guid, ':', toString(port)), concat(peer_guid, ':', toString(peer_port))), '"')
