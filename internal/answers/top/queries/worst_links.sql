-- Both directions of a switch's links to hosts make one row, with no far end. A host's adapter is in tier 0.
SELECT
    toString(if(kind = 'host' AND src_tier = 0, dst_guid, src_guid)) AS near,
    if(kind = 'host', '', toString(dst_guid)) AS far,
    max(u.utilization) AS utilization,
    max(u.wait_share) AS wait_share,
    count(u.utilization) AS with_utilization,
    count(u.wait_share) AS with_waits
FROM link_usage AS u
WHERE time = toDateTime(@at) AND fabric = @fabric AND kind IN ('switch', 'host')
GROUP BY near, far
ORDER BY utilization DESC NULLS LAST, near, far
