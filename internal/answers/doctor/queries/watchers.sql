-- {rounds} is a table of rounds, and {watched} its column that tells watchers apart. {warning} is an expression on its rows.
SELECT
    name, min(time) AS first, max(time) AS last, argMax(r.every_s, time) AS every_s, argMax(round_warning, time) AS warning,
    arrayMap(round -> round.2, arraySlice(arrayReverseSort(groupArray((time, failure))), 1, 10)) AS failures
FROM (SELECT toString({watched}) AS name, time, every_s, failure, {warning} AS round_warning FROM {rounds}) AS r
GROUP BY name
ORDER BY name
