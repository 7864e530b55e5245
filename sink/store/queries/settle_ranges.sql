-- Ranges of sending nodes that each have about the same number of rows. Each range is one stretch of the table's key.
SELECT min(guid) AS first_guid, max(guid) AS last_guid
FROM
(
    SELECT toString(src_guid) AS guid, sum(count()) OVER (ORDER BY guid) AS rows_so_far
    FROM rollup_minutes
    WHERE time BETWEEN toDateTime(@first) AND toDateTime(@last) AND time IN @starts
    GROUP BY src_guid
)
GROUP BY intDiv(rows_so_far, @rows)
