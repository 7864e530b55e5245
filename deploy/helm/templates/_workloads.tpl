{{/* Both take what ibscope.pod takes. */}}
{{- define "ibscope.deployment" }}
{{- $names := list .root .name }}
{{- $scales := (.values.autoscaling).enabled }}
{{- $replicas := dig "replicas" 1 .values | int }}
{{- $_ := set . "spread" (or $scales (gt $replicas 1)) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "ibscope.metadata" $names | nindent 2 }}
spec:
  {{- if not $scales }}
  replicas: {{ $replicas }}
  {{- end }}
  {{- if or .hostNetwork .device }}
  # A new pod may need the port or the device that the old one has.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
  selector:
    matchLabels:
      {{- include "ibscope.selector" $names | nindent 6 }}
  template:
    {{- include "ibscope.pod" . | nindent 4 }}
{{- if .spread }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ibscope.metadata" $names | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ibscope.selector" $names | nindent 6 }}
{{- end }}
{{- if $scales }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "ibscope.metadata" $names | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "ibscope.name" .root }}-{{ .name }}}
  minReplicas: {{ max 1 $replicas }}
  maxReplicas: {{ .values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ .values.autoscaling.cpuPercent }}}}
{{- end }}
{{- end }}

{{- define "ibscope.hook" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "ibscope.metadata" (list .root .name) | nindent 2 }}
  annotations:
    helm.sh/hook: {{ .when }}-install,{{ .when }}-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 4
  template:
    {{- include "ibscope.pod" (set . "once" true) | nindent 4 }}
{{- end }}
