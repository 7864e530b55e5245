-- None of this needs a grant. Two servers can have the same UUID, if one's disk is a copy, or the same host name.
SELECT
    concat(hostName(), ':', toString(tcpPort())) AS name,
    toString(serverUUID()) AS id,
    (SELECT max(engine) FROM system.databases WHERE name = @database) AS database_engine,
    (SELECT max(engine) FROM system.tables WHERE database = @database AND engine LIKE '%MergeTree' AND name LIKE 'batch\_plans%') AS plans_engine
