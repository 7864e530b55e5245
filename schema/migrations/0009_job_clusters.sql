-- oldest-binary: 1
-- ClickHouse lets a sorting key grow only by columns that the same statement adds, and that have no default.
-- A binary that leaves them out stores empty strings.
ALTER TABLE {db}.job_runs
ADD COLUMN IF NOT EXISTS cluster LowCardinality(String) COMMENT 'The cluster whose scheduler gave the id, or empty',
ADD COLUMN IF NOT EXISTS namesake LowCardinality(String) COMMENT 'Its user, if another job with no cluster had the same id and start first. Otherwise empty',
MODIFY ORDER BY (start, job, cluster, namesake);

ALTER TABLE {db}.job_runs ADD COLUMN IF NOT EXISTS withdrawn Bool COMMENT 'Whether the run has since been stored with its cluster, so that this row does not count';

ALTER TABLE {db}.link_user_minutes ADD COLUMN IF NOT EXISTS `users.cluster` Array(LowCardinality(String)) COMMENT 'That job''s cluster, or empty' CODEC(ZSTD);

ALTER TABLE {db}.attributed_minutes ADD COLUMN IF NOT EXISTS `jobs.cluster` Array(LowCardinality(String)) COMMENT 'Its cluster, or empty';
