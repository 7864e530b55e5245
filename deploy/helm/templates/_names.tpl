{{/* Short enough to leave room for a component and a fabric. */}}
{{- define "ibscope.name" -}}
{{- if contains "ibscope" .Release.Name }}{{ .Release.Name | trunc 28 | trimSuffix "-" }}
{{- else }}{{ .Release.Name | trunc 20 | trimSuffix "-" }}-ibscope{{ end }}
{{- end }}

{{/* It takes a list of the root and a component's name. */}}
{{- define "ibscope.selector" -}}
app.kubernetes.io/name: ibscope
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with index . 1 }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{/*
It takes the same list, which may go on with values that have labels and annotations.
Under Argo CD, the site's secrets are in wave 0, migrate is in wave 1, and all else follows it.
*/}}
{{- define "ibscope.metadata" -}}
{{- $labels := dict }}
{{- $annotations := dict "argocd.argoproj.io/sync-wave" "2" }}
{{- range slice . 2 }}
{{- $labels = mergeOverwrite $labels (.labels | default dict) }}
{{- $annotations = mergeOverwrite $annotations (.annotations | default dict) }}
{{- end -}}
name: {{ include "ibscope.name" (first .) }}-{{ index . 1 }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "ibscope.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | replace "+" "_" | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
  {{- with $labels }}{{ toYaml . | nindent 2 }}{{ end }}
annotations: {{ toJson $annotations }}
{{- end }}

{{/* The map's address by its ingress, or nothing. A host with a wildcard is no address. It takes the root. */}}
{{- define "ibscope.mapURL" -}}
{{- $ingress := .Values.ui.ingress | default dict }}
{{- $hosts := list }}
{{- range $ingress.hosts }}{{ if not (contains "*" .) }}{{ $hosts = append $hosts . }}{{ end }}{{ end }}
{{- if and $ingress.enabled $hosts }}http{{ if $ingress.tlsSecret }}s{{ end }}://{{ first $hosts }}{{ end }}
{{- end }}
