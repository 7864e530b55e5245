-- revision: 2
-- The first release reads SELECT * into a fixed list of fields, and fails on any other column. MATERIALIZED
-- only keeps cluster out of *, so that its binaries go on working. The value comes from the query below.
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
    hosts Array(LowCardinality(String)) COMMENT 'Its hosts, in lower case and with no domain',
    cluster LowCardinality(String) MATERIALIZED '' COMMENT 'The cluster whose scheduler gave the id, or empty. Name it to get it: SELECT * leaves it out'
)
AS (
SELECT job, user, account, name, state, start, if(ended, time, NULL) AS end, if(ended, time, time + INTERVAL 1 HOUR) AS counted_until, hosts, cluster
FROM {db}.job_runs FINAL
WHERE NOT withdrawn
)
COMMENT 'A run of a job. One that was queued again has a row for each run'
