-- A row for each fabric that was swept in the last week. A watcher that cannot ask the subnet manager does not overrule one that can.
SELECT
    toString(fabric) AS fabric,
    argMax(unanswered_links, time) AS unanswered,
    -- This allows for one long sweep.
    toBool(now64(3) - maxIf(time, sm_state != '') > 2 * argMax(every_s, time) + 120 AND argMax(sm_state, time) != 'off') AS manager_unseen,
    argMax(if(sm_state = '', sm_evidence, ''), time) AS reason
FROM topology_sweeps
WHERE time > now() - INTERVAL 7 DAY AND (@fabric = '' OR fabric = @fabric)
GROUP BY fabric
ORDER BY fabric
