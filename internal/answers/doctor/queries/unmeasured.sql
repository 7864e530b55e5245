-- A row from either end measures both directions of a link.
WITH measured AS
(
    SELECT DISTINCT toString(fabric), toString(guid), port FROM port_samples
    WHERE time >= now() - INTERVAL 20 MINUTE AND fabric IN @fabrics AND peer_guid != '' AND tx_bytes IS NOT NULL AND rx_bytes IS NOT NULL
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
