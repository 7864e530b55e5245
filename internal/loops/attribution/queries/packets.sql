-- A packet whose record gives no length is taken to be of its sampler's mean length, or else a full one.
SELECT
    if(outbound, guid, peer_guid) AS src_guid, if(outbound, port, peer_port) AS src_port, outbound, slid, dlid, from_host, to_host,
    samples, toUInt64(sized_bytes + (samples - sized) * if(all_sized > 0, intDiv(all_bytes, greatest(all_sized, 1)), 4096)) AS bytes, rate
FROM
(
    SELECT
        guid, port, peer_guid, peer_port, outbound, slid, dlid, from_host, to_host,
        count() AS samples, countIf(bytes > 0) AS sized, sum(bytes) AS sized_bytes, avg(sampling_rate) AS rate,
        sum(sized) OVER sampler AS all_sized, sum(sized_bytes) OVER sampler AS all_bytes
    FROM raw_packets
    WHERE fabric = @fabric AND time >= toDateTime(@start) AND time < toDateTime(@start) + 60 AND peer_guid != ''
    GROUP BY guid, port, peer_guid, peer_port, outbound, slid, dlid, from_host, to_host
    WINDOW sampler AS (PARTITION BY guid, port)
)
ORDER BY src_guid, src_port, outbound, slid, dlid, from_host, to_host
