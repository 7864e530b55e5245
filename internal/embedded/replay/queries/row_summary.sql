SELECT count() AS rows, countIf(peer_guid != '') AS linked_rows
FROM port_samples
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time <= toDateTime(@until)
