SELECT guid, port, name, serial, present, first_seen, last_seen, replaced
FROM
(
    SELECT
        guid, port, name, serial, present, first_seen, last_seen,
        leadInFrame(toNullable(first_seen)) OVER (PARTITION BY guid, port ORDER BY first_seen ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) AS replaced
    FROM cables
    WHERE fabric = @fabric
)
WHERE serial != '' AND upper(serial) = upper(@serial)
ORDER BY last_seen DESC, name, port
