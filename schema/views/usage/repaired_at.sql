-- revision: 1
-- WITH items that end in the function repaired_at(fabric, guid, port): when that port's link was last repaired, in Unix seconds, or 0.
-- Only the last 125 minutes matter, since no rule looks further back. A cable that was out for over a day left no errors in them.
(
    SELECT (arrayPushBack(groupArray(repaired_end), 0), arrayPushBack(groupArray(repaired), 0))
    FROM
    (
        SELECT bitXor(cityHash64(repair.1), cityHash64(link_end.1)) + link_end.2 AS repaired_end, max(toFloat64(repair.2)) AS repaired
        FROM
        (
            SELECT (toString(fabric), time, [(guid, port), (peer_guid, peer_port)]) AS repair FROM {db}.repair_log
            UNION ALL
            SELECT (fabric, time, [(guid, port), (peer_guid, peer_port)])
            FROM
            (
                {{include "new_serials" "stays" "time > now() - INTERVAL 1 DAY" | indent 16}}
            )
        )
        ARRAY JOIN repair.3 AS link_end
        WHERE repair.2 > now() - INTERVAL 125 MINUTE AND repair.2 < now() + 300
        GROUP BY repaired_end
    )
) AS repairs,
(of_fabric, of_guid, of_port) -> transform(
    bitXor(cityHash64(of_fabric), cityHash64(of_guid)) + of_port, assumeNotNull(repairs).1, assumeNotNull(repairs).2, toFloat64(0)) AS repaired_at
