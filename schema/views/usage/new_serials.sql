-- revision: 1
-- A row for each time that a port showed another serial number than the last one it had. It takes the condition "stays" on cable_stays.
SELECT toString(fabric) AS fabric, stay.1 AS time, toString(guid) AS guid, port, stay.3 AS name, stay.4 AS peer_guid, stay.5 AS peer_port, stay.6 AS peer_name, former.2 AS former_serial, stay.2 AS serial
FROM
(
    SELECT fabric, guid, port, arraySort(groupArray((since, serial, toString(name), toString(peer_guid), peer_port, toString(peer_name)))) AS stays
    FROM {db}.cable_stays
    WHERE serial != '' AND {{.stays}}
    GROUP BY fabric, guid, port
    HAVING min(serial) != max(serial)
)
ARRAY JOIN arrayPopFront(stays) AS stay, arrayPopBack(stays) AS former
WHERE stay.2 != former.2
