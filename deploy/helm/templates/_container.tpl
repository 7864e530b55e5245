{{- define "ibscope.container" -}}
{{- $env := dict "IBSCOPE_LOG_LEVEL" .pod.root.Values.logLevel "GOMEMLIMIT" (include "ibscope.goMemoryLimit" ((.pod.values.resources).limits).memory) }}
{{- $secrets := deepCopy (.own.secrets | default dict) }}
{{- range $name, $server := .servers }}
{{- $prefix := print "IBSCOPE_" (upper $name) }}
{{- $addresses := $server.brokers | default $server.addresses | default list }}
{{- $_ := set $env $prefix (join "," $addresses) }}
{{- range $key, $suffix := dict "topic" "_TOPIC" "group" "_GROUP" "sasl" "_SASL" "database" "_DATABASE" "user" "_USER" }}
{{- $_ := set $env (print $prefix $suffix) (get $server $key) }}
{{- end }}
{{- if $server.existingSecret }}
{{- $_ := set $secrets (print $prefix "_PASSWORD") (dict "name" $server.existingSecret "key" $server.passwordKey) }}
{{- end }}
{{- if $server.tls.enabled }}{{ $_ := set $env (print $prefix "_TLS") "true" }}{{ end }}
{{- range $key, $suffix := dict "caKey" "_TLS_CA" "certKey" "_TLS_CERT" "keyKey" "_TLS_KEY" }}
{{- if and $server.tls.existingSecret (get $server.tls $key) }}
{{- $_ := set $env (print $prefix $suffix) (printf "/run/secrets/%s-tls/%s" $name (get $server.tls $key)) }}
{{- end }}
{{- end }}
{{- end }}
{{- with .own.http }}{{ $_ := set $env "IBSCOPE_HTTP" (print ":" .) }}{{ end }}
{{- $resources := deepCopy (.pod.values.resources | default dict) }}
{{- if and .pod.device (ne .pod.device "privileged") }}
{{- $_ := mergeOverwrite $resources (dict "limits" (dict .pod.device 1)) }}
{{- end }}
{{- $security := dict "readOnlyRootFilesystem" true "allowPrivilegeEscalation" false "capabilities" (dict "drop" (list "ALL")) }}
{{- if eq (.pod.device | default "") "privileged" }}{{ $security = dict "readOnlyRootFilesystem" true "privileged" true }}{{ end }}
{{- $extraArgs := get .pod.values (.own.extraArgsKey | default "extraArgs") | default list }}
{{- if regexMatch `--m[-_]key|ibnetdiscover.* -y` (join " " $extraArgs) }}
{{- fail "an M_Key in arguments shows to every user of the node; put it in the fabric's poller.existingSecret" }}
{{- end -}}
- name: {{ .own.name }}
  image: {{ include "ibscope.image" .pod | quote }}
  imagePullPolicy: {{ .pod.root.Values.image.pullPolicy }}
  command: [ibscope]
  args: {{ concat .own.args $extraArgs | toJson }}
  env:
    {{- range $name, $value := mergeOverwrite $env (.own.env | default dict) (.pod.values.env | default dict) }}
    {{- if $value }}
    - {name: {{ $name }}, value: {{ toString $value | toJson }}}
    {{- end }}
    {{- end }}
    {{- range $name, $reference := $secrets }}
    - {name: {{ $name }}, valueFrom: {secretKeyRef: {{ toJson $reference }}}}
    {{- end }}
  {{- if .own.http }}
  {{- $port := .own.portName | default "metrics" }}
  ports: {{ toJson (prepend (.own.ports | default list) (dict "name" $port "containerPort" .own.http)) }}
  livenessProbe: {httpGet: {path: /healthz, port: {{ $port }}}, periodSeconds: 20, timeoutSeconds: 5}
  {{- if not .own.alwaysReady }}
  readinessProbe: {httpGet: {path: /readyz, port: {{ $port }}}, periodSeconds: 5, timeoutSeconds: 5}
  {{- end }}
  {{- end }}
  {{- if and .own.lingers (semverCompare ">=1.30.0-0" .pod.root.Capabilities.KubeVersion.Version) }}
  # Datagrams keep coming until the service has heard that the pod is going.
  lifecycle: {preStop: {sleep: {seconds: 5}}}
  {{- end }}
  resources: {{ toJson $resources }}
  volumeMounts: {{ toJson .mounts }}
  securityContext: {{ mergeOverwrite $security (.pod.values.securityContext | default dict) | toJson }}
{{- end }}
