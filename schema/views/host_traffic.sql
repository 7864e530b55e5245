-- revision: 2
-- Counters say too little about pairs, so an estimate names no destination here.
CREATE OR REPLACE VIEW {db}.host_traffic
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime('UTC') COMMENT 'The start of the minute, UTC',
    from_host LowCardinality(String) COMMENT 'The sending host, or its adapter''s GUID',
    to_host LowCardinality(String) COMMENT 'The receiving host or multicast group. Empty without packet samples, and for the folded tail',
    job LowCardinality(String) COMMENT 'The job''s id, or empty',
    user LowCardinality(String) COMMENT 'The job''s user, or empty',
    method LowCardinality(String) COMMENT 'sampled, routed, estimated or unexplained',
    bytes UInt64 COMMENT 'Bytes. A host''s rows add up to what its links sent',
    samples UInt64 COMMENT 'How many packet samples the row rests on',
    sampling_error Nullable(Float64) COMMENT 'The 95% margin, as a share of the row''s bytes, or NULL without samples',
    cluster LowCardinality(String) COMMENT 'The job''s cluster, or empty'
)
AS (
SELECT
    fabric, time, src_host AS from_host, if(u_method = 'estimated', '', u_to) AS to_host, u_job AS job, u_user AS user, u_method AS method,
    sum(u_bytes) AS bytes, sum(u_samples) AS samples, if(samples > 0, 1.96 / sqrt(samples), NULL) AS sampling_error,
    u_cluster AS cluster
FROM {db}.link_user_minutes FINAL
ARRAY JOIN
    `users.to_host` AS u_to, `users.job` AS u_job, `users.user` AS u_user, `users.bytes` AS u_bytes,
    `users.method` AS u_method, `users.samples` AS u_samples, `users.cluster` AS u_cluster
WHERE src_host != ''
GROUP BY fabric, time, from_host, to_host, job, user, method, cluster
)
COMMENT 'What one host sent to another in a minute'
