-- A row from either end measures both directions of a link.
WITH measured AS
(
    SELECT DISTINCT toString(fabric), toString(guid), port FROM raw_samples
    WHERE time >= now() - INTERVAL 20 MINUTE AND fabric IN @fabrics AND mapping = 'link' AND bitAnd(known, 3) = 3
)
SELECT
    fabric, count() AS links, countIf(unmeasured) AS unmeasured_links,
    minIf(concat(src_name, ' [', toString(src_port), ']'), unmeasured) AS example
FROM
(
    SELECT
        fabric, src_name, src_port,
        (fabric, src_guid, src_port) GLOBAL NOT IN measured AND (fabric, dst_guid, dst_port) GLOBAL NOT IN measured AS unmeasured
    FROM links
    WHERE fabric IN @fabrics AND kind != 'other' AND missing_since IS NULL
)
GROUP BY fabric
HAVING unmeasured_links > 0
ORDER BY fabric
