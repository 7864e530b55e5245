INSERT INTO `{database}`.cluster_layout (cluster, replicated, pinned, shards)
SELECT '{cluster}', {replicated}, (SELECT argMax(pinned, time) FROM `{database}`.cluster_layout), groupArray(replicas) FROM (
{shards})
