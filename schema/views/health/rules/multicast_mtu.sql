-- revision: 1
-- A host's MTU is too small for a multicast group.
-- ends: at once

-- terms:
(
    SELECT groupArray((toString(fabric), mgid, mtu, broadcast))
    FROM
    (
        SELECT fabric, min(id) AS mgid, mtu, broadcast FROM {db}.multicast_groups FINAL
        ARRAY JOIN mgids AS id, mtus AS mtu, broadcasts AS broadcast
        GROUP BY fabric, mtu, broadcast
    )
) AS groups,
-- Of the groups that the host cannot join, a broadcast group is named first, and then the one with the largest MTU.
arrayFirst(g -> g.1 = fabric AND g.3 > coalesce(link_mtu, 65535), arrayReverseSort(g -> (g.4, g.3), groups)) AS barred_group

-- condition:
this_link AND in_use AND kind = 'host' AND barred_group.3 > 0

-- severity:
if(barred_group.4, 'critical', 'warning')

-- key:
this_end

-- since:
link_since

-- evidence:
concat(
    'With an MTU of ', toString(link_mtu), ', the host cannot join ', if(barred_group.4, 'the IPoIB broadcast group ', 'the multicast group '),
    barred_group.2, ', whose MTU is ', toString(barred_group.3))

-- next step:
'Raise the port''s MTU, or lower the group''s in the subnet manager''s partition file'
