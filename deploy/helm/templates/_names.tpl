{{/* Short enough to leave room for a component and a fabric. */}}
{{- define "ibscope.name" -}}
{{- if contains "ibscope" .Release.Name }}{{ .Release.Name | trunc 28 | trimSuffix "-" }}
{{- else }}{{ .Release.Name | trunc 20 | trimSuffix "-" }}-ibscope{{ end }}
{{- end }}

{{/* These take a list of the root and a component's name. */}}
{{- define "ibscope.selector" -}}
app.kubernetes.io/name: ibscope
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "ibscope.metadata" -}}
name: {{ include "ibscope.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "ibscope.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | replace "+" "_" | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}
