-- A port that was recabled within the minute has two rows.
SELECT
    src_guid, src_port, argMax(u.src_name, u.seconds) AS src_name,
    argMax(u.dst_guid, u.seconds) AS dst_guid, argMax(u.dst_port, u.seconds) AS dst_port, argMax(u.dst_name, u.seconds) AS dst_name,
    argMax(u.kind, u.seconds) AS kind, assumeNotNull(sum(u.bytes)) AS bytes, sum(u.seconds) AS seconds
FROM link_usage AS u
WHERE fabric = @fabric AND time = toDateTime(@start) AND u.bytes IS NOT NULL
GROUP BY src_guid, src_port
ORDER BY src_guid, src_port
