{{- if .Values.attribute.enabled }}
{{- $container := dict "name" "attribute" "args" (list "attribute") "http" 9347 }}
{{- include "ibscope.deployment" (dict "root" $ "name" "attribute" "values" .Values.attribute "servers" (list "clickhouse") "containers" (list $container)) }}
{{- end }}
