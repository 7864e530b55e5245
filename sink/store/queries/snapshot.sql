SELECT
    fabric, valid_from, adaptive, `tables.guid`, `tables.ports`,
    `nodes.guid`, `nodes.kind`, `nodes.description`, `nodes.ports`, `nodes.name`, `nodes.host`, `nodes.tier`, `nodes.aggregation`,
    `ends.guid`, `ends.port`, `ends.port_guid`, `ends.label`, `ends.lid`, `ends.lmc`,
    `links.kind`, `links.lanes`, `links.speed`, `links.former_bps`, `links.missing_since_ms`, accepted_bps,
    `moves.was_guid`, `moves.was_port`, `moves.was_name`, `moves.was_peer_guid`, `moves.was_peer_port`, `moves.was_peer_name`,
    `moves.guid`, `moves.port`, `moves.peer_guid`, `moves.peer_port`, `moves.since_ms`,
    `names.guid`, `names.name`, label_rows, labels_by_node, tiered_links,
    `agents.agent`, `agents.node`, `agents.sub_agent`, `agents.ifindex_offset`, `agents.ifindex`, `agents.port`
FROM {table}
WHERE id = @id
ORDER BY loaded_at
LIMIT 1
