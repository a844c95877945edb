{{- $name := include "weir.name" . -}}
{{- $config := include "weir.config" . | fromYaml -}}

{{- /* Pairs of a namespace, which is empty for the whole cluster, and a set of rules from _rbac.tpl. */ -}}
{{- $grants := list -}}
{{- $guarded := dig "registration" "onlyNamespaces" list $config -}}
{{- $operators := .Values.rbac.operatorNamespaces -}}
{{- $namespaced := toString .Values.rbac.namespaced -}}
{{- if and (eq $namespaced "true") (not $guarded) }}{{ fail "rbac.namespaced needs config.registration.onlyNamespaces" }}{{ end -}}
{{- if $guarded }}{{ $guarded = concat $guarded ($config.reconciler.namespaces | default list) }}{{ end -}}
{{- if eq $namespaced "false" }}{{ $guarded = list }}{{ $operators = list }}{{ end -}}
{{- range $guarded | default (list "") | uniq }}{{ $grants = append $grants (list . "guarded") }}{{ end -}}
{{- range $operators | default (list "") | uniq }}{{ $grants = append $grants (list . "operators") }}{{ end -}}
{{- $grants = append $grants (list "" "operatorDeployment") -}}
{{- $flink := $config.flinkOperator | default dict -}}
{{- if $flink.configMap -}}
  {{- $grants = append $grants (list (dir $flink.configMap) "operatorConfig") -}}
{{- else if dig "discover" true $flink -}}
  {{- $grants = append $grants (list "" "discovery") -}}
{{- end -}}
{{- $grants = concat $grants (list (list .Release.Namespace "configMaps") (list "" "registrations")) -}}
{{- if .Values.reconciler.enabled -}}
  {{- $grants = append $grants (list ($config.reconciler.leaseNamespace | default .Release.Namespace) "lease") -}}
{{- end -}}
{{- if include "weir.keepsSecret" . }}{{ $grants = append $grants (list .Release.Namespace "secret") }}{{ end -}}

{{- $rulesIn := dict -}}
{{- range $grants -}}
  {{- $rules := include (print "weir.rules." (last .)) $ -}}
  {{- $_ := set $rulesIn (first .) (printf "%s\n%s" (get $rulesIn (first .)) $rules | trim) -}}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
{{ include "weir.metadata" (list . "") }}
{{- range $namespace, $rules := $rulesIn }}
{{- $role := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- range $kind := list $role (print $role "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "weir.labels" $ | nindent 4 }}
{{- if eq $kind $role }}
rules:
  {{- $rules | nindent 2 }}
{{- else }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
