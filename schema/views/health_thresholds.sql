-- revision: 1
-- Each threshold is declared in the file of the rule that uses it, in health/rules.
CREATE OR REPLACE VIEW {db}.health_thresholds
(
    name String COMMENT 'The threshold''s name',
    value Float64 COMMENT 'Its value, in the unit that its meaning gives',
    preset Float64 COMMENT 'Its default',
    meaning String COMMENT 'What it is, and why the default is what it is'
)
AS (
SELECT name, coalesce(chosen, preset) AS value, preset, meaning
FROM
(
    SELECT d.1 AS name, toFloat64(d.2) AS preset, d.3 AS meaning
    FROM system.one
    ARRAY JOIN [
        {{- range $i, $list := thresholds}}{{if $i}},{{end}}
        {{indent 8 $list}}
        {{- end}}
    ] AS d
) AS presets
LEFT JOIN (SELECT name, argMax(tuple(value), time).1 AS chosen FROM {db}.threshold_log GROUP BY name) AS settings USING name
)
COMMENT 'A threshold of link_health. "ibscope health thresholds" changes one'
