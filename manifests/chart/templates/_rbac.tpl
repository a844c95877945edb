{{/* What weir does where the Flink resources are. It deletes nothing and writes no status. */}}
{{- define "weir.rules.guarded" -}}
{{- if .Values.reconciler.enabled -}}
- apiGroups: [flink.apache.org]
  resources: [flinkdeployments]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
{{- else -}}
- apiGroups: [flink.apache.org]
  resources: [flinkdeployments]
  verbs: [get]
{{- end }}
- apiGroups: [flink.apache.org]
  resources: [flinksessionjobs]
  verbs: [get, list]
- apiGroups: [""]
  resources: [services, namespaces]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [get, create, update]
{{- /* stale-status reads an object before it raises an alarm about its status. */}}
{{- range include "weir.declared" . | fromJsonArray }}
{{- if hasKey .serves "stale-status" }}
{{- range .webhook.rules }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources | replace "/status" "" }}
  verbs: [get]
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

{{/* What tells a deposed operator from the one in charge. */}}
{{- define "weir.rules.operators" -}}
- apiGroups: [""]
  resources: [pods]
  verbs: [get]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [list]
{{- end -}}

{{- define "weir.rules.operatorConfig" -}}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ base .Values.config.flinkOperator.configMap | quote }}]
  verbs: [get, list, watch]
{{- end -}}

{{- define "weir.rules.lease" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ (include "weir.config" . | fromYaml).reconciler.leaseName | quote }}]
  verbs: [get, update]
{{- end -}}

{{/* weir creates the Secret with an apply, which is a patch that RBAC can hold to one name. */}}
{{- define "weir.rules.secret" -}}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "weir.name" . }}-certificates]
  verbs: [get, list, watch, create, patch, update]
{{- end -}}

{{/* weir creates this ConfigMap in the same way. It is no part of the release, so no upgrade or sync resets it. */}}
{{- define "weir.rules.history" -}}
{{- if eq (include "weir.name" .) "weir-audit-history" }}{{ fail "the name weir-audit-history is taken by weir's audit history: give the release another" }}{{ end -}}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [weir-audit-history]
  verbs: [get, create, patch, update]
{{- end -}}

{{- define "weir.rules.registrations" -}}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [{{ include "weir.name" . }}]
  verbs: [get, list, watch, patch]
{{- end -}}
