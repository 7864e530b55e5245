{{- /* Under --reuse-values an earlier chart's values stand in for values.yaml, so the defaults are here too. */}}
{{- $values := deepCopy (.Values.findings | default dict) }}
{{- if dig "enabled" true $values }}
{{- if not (hasKey $values "resources") }}
{{- $_ := set $values "resources" (dict "requests" (dict "cpu" "50m" "memory" "64Mi") "limits" (dict "memory" "512Mi")) }}
{{- end }}
{{- /* A site with a user for each role may have none for this one yet, and a loop that cannot log in would fail its upgrade. */}}
{{- if not ($values.clickhouse).user }}
{{- $lender := .Values.attribute }}
{{- if not (or $lender.enabled ($lender.clickhouse).user .Values.clickhouse.user) }}{{ $lender = .Values.worker }}{{ end }}
{{- $_ := set $values "clickhouse" (mergeOverwrite (deepCopy ($lender.clickhouse | default dict)) ($values.clickhouse | default dict)) }}
{{- end }}
{{- /* Nor has such a site said where this pod may run, and its nodes may all be tainted. */}}
{{- if not (or $values.nodeSelector $values.tolerations $values.affinity) }}
{{- $values = mergeOverwrite $values (deepCopy (pick .Values.worker "nodeSelector" "tolerations")) }}
{{- end }}
{{- $secrets := dict }}
{{- range $target := list "webhook" "alertmanager" }}
{{- $variable := print "IBSCOPE_NOTIFY_" (upper $target) }}
{{- if or (hasKey ($values.env | default dict) $variable) (contains (print "--notify-" $target) (join " " $values.extraArgs)) }}
{{- fail (printf "a target's URL is a secret, and would show in the pod's spec; put it in findings.%s.existingSecret" $target) }}
{{- end }}
{{- with dig $target "existingSecret" "" $values }}
{{- $_ := set $secrets $variable (dict "name" . "key" (dig $target "urlKey" $target $values)) }}
{{- end }}
{{- end }}
{{- $env := dict "IBSCOPE_UI_URL" ($values.uiURL | default (include "ibscope.mapURL" .)) }}
{{- /* No service sends it traffic, and "helm upgrade --wait" must not fail while it waits for its grants. */}}
{{- $container := dict "name" "findings" "args" (list "findings") "http" 9349 "alwaysReady" true "env" $env "secrets" $secrets }}
{{- include "ibscope.deployment" (dict "root" $ "name" "findings" "values" $values "servers" (list "clickhouse") "containers" (list $container)) }}
{{- end }}
