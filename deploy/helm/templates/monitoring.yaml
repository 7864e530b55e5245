{{- if .Values.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "ibscope.metadata" (list $ "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # A worker that waits for its servers is not ready, and is worth watching.
  publishNotReadyAddresses: true
  selector:
    {{- include "ibscope.selector" (list $ "") | nindent 4 }}
  ports: [{name: metrics, port: 9343, targetPort: metrics}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "ibscope.metadata" (list $ "metrics") | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "ibscope.selector" (list $ "metrics") | nindent 6 }}
  podTargetLabels: [app.kubernetes.io/component]
  endpoints: [{port: metrics}]
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "ibscope.metadata" (list $ "alerts") | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ibscope.metadata" (list $ "dashboards") | nindent 2 }}
    {{- with .Values.grafanaDashboards.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations: {{ toJson .Values.grafanaDashboards.annotations }}
data:
  {{- range $path, $text := .Files.Glob "dashboards/*.json" }}
  ibscope-{{ base $path }}: {{ toString $text | toJson }}
  {{- end }}
{{- end }}
