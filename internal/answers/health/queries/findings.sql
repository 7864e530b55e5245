SELECT
    fabric, toString(h.severity) AS severity, finding, guid, port, label, name, peer_guid, peer_port, peer_label, peer_name,
    since, evidence, next_step, muted, muted_until, mute_reason, key, kinds
FROM link_health AS h
WHERE @fabric = '' OR fabric = @fabric
ORDER BY muted, h.severity DESC, finding != 'switch_down', since, fabric, name, port, finding, key
