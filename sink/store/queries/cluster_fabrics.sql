SELECT groupUniqArray(toString(cluster)) FROM job_runs WHERE cluster GLOBAL IN (SELECT fabric FROM snapshots)
