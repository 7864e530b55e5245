{{- $container := dict "name" "worker" "args" (list "worker") "http" 9344 }}
{{- include "ibscope.deployment" (dict "root" $ "name" "worker" "values" .Values.worker "servers" (list "kafka" "clickhouse") "containers" (list $container)) }}
