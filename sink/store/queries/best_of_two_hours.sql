-- Each link direction's row from whichever of the two queries measured it for longer.
SELECT * EXCEPT age
FROM
(
    SELECT *, 0 AS age FROM ({newer})
    UNION ALL
    SELECT *, 1 AS age FROM ({older})
)
ORDER BY bytes IS NULL, measured_ms DESC, age
LIMIT 1 BY fabric, src_guid, src_port, dst_guid, dst_port, kind
