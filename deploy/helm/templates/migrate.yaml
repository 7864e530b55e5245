{{- with .Values.migrate }}
{{- if .enabled }}
{{- $env := dict "IBSCOPE_PARTITIONS" .partitions "IBSCOPE_REPLICAS" .replicas "IBSCOPE_CLUSTER" $.Values.clickhouse.cluster }}
{{- $container := dict "name" "migrate" "args" (list "migrate") "env" $env }}
{{- include "ibscope.hook" (dict "root" $ "name" "migrate" "when" "pre" "values" . "servers" (list "kafka" "clickhouse") "containers" (list $container)) }}
{{- end }}
{{- end }}
