-- revision: 2
CREATE OR REPLACE VIEW {db}.job_usage
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC',
    job String COMMENT 'The job''s id',
    user LowCardinality(String) COMMENT 'Its user',
    account LowCardinality(String) COMMENT 'Its account',
    hosts UInt32 COMMENT 'How many measured hosts it had to itself. The bytes cover these alone',
    shared_hosts UInt32 COMMENT 'How many measured hosts had another job too in that minute',
    tx_bytes Nullable(UInt64) COMMENT 'Bytes that those hosts sent, or NULL if all were shared',
    rx_bytes Nullable(UInt64) COMMENT 'Bytes that those hosts received, or NULL if all were shared',
    cluster LowCardinality(String) COMMENT 'Its cluster, or empty'
)
AS (
SELECT
    fabric, time, j_job AS job, j_user AS user, j_account AS account, j_hosts AS hosts, j_shared AS shared_hosts,
    if(j_hosts > 0, j_tx, NULL) AS tx_bytes, if(j_hosts > 0, j_rx, NULL) AS rx_bytes, j_cluster AS cluster
FROM {db}.attributed_minutes FINAL
ARRAY JOIN
    `jobs.job` AS j_job, `jobs.user` AS j_user, `jobs.account` AS j_account, `jobs.hosts` AS j_hosts,
    `jobs.shared_hosts` AS j_shared, `jobs.tx_bytes` AS j_tx, `jobs.rx_bytes` AS j_rx, `jobs.cluster` AS j_cluster
)
COMMENT 'What was measured in a minute at the links of the hosts that a job had to itself'
