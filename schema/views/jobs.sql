-- revision: 1
CREATE OR REPLACE VIEW {db}.jobs
(
    job String COMMENT 'The job''s id',
    user LowCardinality(String) COMMENT 'Its user',
    account LowCardinality(String) COMMENT 'Its account',
    name String COMMENT 'Its name',
    state LowCardinality(String) COMMENT 'Its state, in the scheduler''s words',
    start DateTime('UTC') COMMENT 'When it started, UTC',
    end Nullable(DateTime('UTC')) COMMENT 'When it ended, UTC, or NULL if it was still running',
    counted_until DateTime('UTC') COMMENT 'Its end, or else an hour after it was last seen running, UTC. Later traffic is not put down to it',
    hosts Array(LowCardinality(String)) COMMENT 'Its hosts, in lower case and with no domain'
)
AS (
SELECT job, user, account, name, state, start, if(ended, time, NULL) AS end, if(ended, time, time + INTERVAL 1 HOUR) AS counted_until, hosts
FROM {db}.job_runs FINAL
)
COMMENT 'A run of a job. One that was queued again has a row for each run'
