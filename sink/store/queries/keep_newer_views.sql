-- This stops the script before it would replace a view that a newer ibscope wrote.
WITH
    (SELECT max(version) FROM `{database}`.schema_migrations) AS stored_version,
    map({revisions}) AS ours,
    countIf(mapContains(ours, name) AND toUInt32OrZero(extract(comment, '[(]revision ([0-9]+), ')) > ours[name]) AS newer_views
SELECT throwIf(stored_version > {version} OR stored_version = {version} AND newer_views > 0, 'A newer ibscope has migrated this database') AS stopped
FROM system.tables
WHERE database = '{database}'
