-- An empty list of nodes stands for all. Findings about a whole fabric pass in any case, since their node is only an example.
SELECT
    fabric, toString(h.severity) AS severity, finding, guid, port, label, name, peer_guid, peer_port, peer_label, peer_name,
    evidence, next_step, muted, key, kinds, episode, opened, closed, returns
FROM finding_history AS h
WHERE (@fabric = '' OR fabric = @fabric)
    AND opened < fromUnixTimestamp64Milli(toInt64(@until_ms)) AND coalesce(closed > fromUnixTimestamp64Milli(toInt64(@from_ms)), true)
    AND (empty(@nodes) OR has(@nodes, guid) OR has(@nodes, peer_guid) OR guid = '' OR has(@fabric_kinds, finding))
ORDER BY muted, h.severity DESC, finding != 'switch_down', opened, fabric, name, port, episode
