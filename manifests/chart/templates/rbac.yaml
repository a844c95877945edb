{{- $name := include "weir.name" . -}}
{{- $config := include "weir.config" . | fromYaml -}}

{{- /* Pairs of a namespace, which is empty for the whole cluster, and a set of rules from _rbac.tpl. */ -}}
{{- $grants := list -}}
{{- if .Values.rbac.namespaced -}}
  {{- $guarded := dig "registration" "onlyNamespaces" list $config -}}
  {{- if not $guarded }}{{ fail "rbac.namespaced needs config.registration.onlyNamespaces" }}{{ end -}}
  {{- if not .Values.rbac.operatorNamespaces }}{{ fail "rbac.namespaced needs rbac.operatorNamespaces: where the Flink and Spark operators run" }}{{ end -}}
  {{- range concat $guarded ($config.reconciler.namespaces | default list) | uniq }}{{ $grants = append $grants (list . "guarded") }}{{ end -}}
  {{- range uniq .Values.rbac.operatorNamespaces }}{{ $grants = append $grants (list . "operators") }}{{ end -}}
{{- else -}}
  {{- $grants = list (list "" "guarded") (list "" "operators") -}}
{{- end -}}
{{- with ($config.flinkOperator | default dict).configMap -}}
  {{- $grants = append $grants (list (dir .) "operatorConfig") -}}
{{- end -}}
{{- $grants = append $grants (list .Release.Namespace "history") -}}
{{- if .Values.reconciler.enabled -}}
  {{- $grants = append $grants (list ($config.reconciler.leaseNamespace | default .Release.Namespace) "lease") -}}
{{- end -}}
{{- if eq .Values.certificates.mode "self-managed" -}}
  {{- $grants = concat $grants (list (list .Release.Namespace "secret") (list "" "registrations")) -}}
{{- end -}}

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
