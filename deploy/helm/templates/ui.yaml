{{- with .Values.ui }}
{{- if .enabled }}
{{- $env := dict "IBSCOPE_UI_LISTEN" ":9340" "IBSCOPE_UI_BEHIND_PROXY" .behindProxy }}
{{- $container := dict "name" "ui" "args" (list "ui") "env" $env "http" 9349 "ports" (list (dict "name" "map" "containerPort" 9340)) }}
{{- if .existingSecret }}
{{- $_ := set $container "secrets" (dict "IBSCOPE_UI_PASSWORD" (dict "name" .existingSecret "key" .passwordKey)) }}
{{- end }}
{{- include "ibscope.deployment" (dict "root" $ "name" "ui" "values" . "servers" (list "clickhouse") "containers" (list $container)) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "ibscope.metadata" (list $ "ui") | nindent 2 }}
  annotations: {{ toJson .service.annotations }}
spec:
  type: {{ .service.type }}
  selector:
    {{- include "ibscope.selector" (list $ "ui") | nindent 4 }}
  ports: [{name: map, port: 9340, targetPort: map}]
{{- end }}
{{- end }}
