-- revision: 3
CREATE OR REPLACE VIEW {db}.link_usage
(
    {{include "columns" "period" "minute" | indent 4}}
)
AS (
{{include "figures"}}
FROM
(
    {{include "minutes" "where" "true" | indent 4}}
)
)
COMMENT 'A link direction in a minute, counted once'
