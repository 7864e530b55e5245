-- oldest-binary: 1
-- An older binary leaves these columns out, so its snapshots have no labels.
ALTER TABLE {db}.snapshots ADD COLUMN IF NOT EXISTS label_rows Array(Map(String, String)) COMMENT 'The labels file: each row''s values by column';
ALTER TABLE {db}.snapshots ADD COLUMN IF NOT EXISTS labels_by_node Array(Map(String, String)) COMMENT 'What those rows say of each node, in the order of nodes.guid';
ALTER TABLE {db}.snapshots ADD COLUMN IF NOT EXISTS tiered_links UInt32 COMMENT 'How many links the fabric had when its tiers were inferred, or 0 if unknown';
