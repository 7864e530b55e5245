-- oldest-binary: 1
CREATE TABLE IF NOT EXISTS {db}.job_rounds
(
    cluster LowCardinality(String) COMMENT 'The cluster that the watcher was given, or empty',
    time DateTime64(3, 'UTC') COMMENT 'When the round ended, UTC',
    every_s UInt32 COMMENT 'Seconds between rounds, or 0 for a single round',
    failure String COMMENT 'Why it failed, or empty',
    warning String COMMENT 'Why the jobs of a round that did not fail may be incomplete or wrong, or empty'
)
ENGINE = MergeTree
ORDER BY (cluster, time)
TTL toDate(time) + toIntervalDay(30)
COMMENT 'Each run of sacct by "jobs watch"';
