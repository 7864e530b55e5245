-- Of several methods, the weakest is named.
SELECT src_guid, src_port, sum(p.bytes) AS bytes, min(p.method) AS method
FROM parts AS p
WHERE is_own
GROUP BY src_guid, src_port
