-- Links with a host at one end are taken together by their switch, under an empty far end.
SELECT
    toString(if(kind = 'switch' OR src_tier > 0, src_guid, dst_guid)) AS src, toString(if(kind = 'switch', dst_guid, '')) AS dst,
    multiIf(kind = 'host', max(u.utilization), count(u.utilization) = count(), sum(bytes) * 8 / sum(capacity_bps * seconds), NULL) AS utilization
FROM link_usage AS u
WHERE fabric = @fabric AND time = toDateTime(@at) AND kind != 'other'
GROUP BY src, dst, kind
