{{/* The comment above each rule becomes a cell of the table in docs/security.md. */}}

{{- define "weir.rules.guarded" -}}
{{- if .Values.reconciler.enabled -}}
# The reconciler, and its annotations
- apiGroups: [flink.apache.org]
  resources: [flinkdeployments]
  verbs: [get, list, watch, patch]
# The reconciler's findings
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
{{- else -}}
# A session job's cluster
- apiGroups: [flink.apache.org]
  resources: [flinkdeployments]
  verbs: [get]
{{- end }}
# What blocks a delete
- apiGroups: [flink.apache.org]
  resources: [flinksessionjobs]
  verbs: [get, list, watch]
# A JobManager's address; whether a namespace is terminating
- apiGroups: [""]
  resources: [services, namespaces]
  verbs: [get]
# Events, and the probe
- apiGroups: [""]
  resources: [events]
  verbs: [get, create, update]
{{- range include "weir.declared" . | fromJsonArray }}
{{- if hasKey .serves "stale-status" }}
{{- range .webhook.rules }}
# A second look before a status is refused
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources | replace "/status" "" }}
  verbs: [get]
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "weir.rules.operators" -}}
# Whether the operator pod that writes still exists
- apiGroups: [""]
  resources: [pods]
  verbs: [get]
# Which operator pod leads
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [list]
{{- end -}}

{{- define "weir.rules.operatorConfig" -}}
# The Flink operator's version and defaults, if `flinkOperator.configMap` is set
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ base .Values.config.flinkOperator.configMap | quote }}]
  verbs: [get, list, watch]
{{- end -}}

{{- define "weir.rules.discovery" -}}
# Finding the Flink operator's ConfigMap, if none is named
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [flink-operator-config]
  verbs: [get, list, watch]
# Telling the operator's ConfigMap from a tenant's
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- if not (dig "registration" "onlyNamespaces" list .Values.config) }}
# Which namespaces that operator serves, unless `onlyNamespaces` is set
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list]
{{- end }}
{{- end -}}

{{- define "weir.rules.operatorDeployment" -}}
# The Flink operator's environment
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [flink-kubernetes-operator]
  verbs: [get]
{{- end -}}

{{- define "weir.rules.lease" -}}
# Leader election
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
# Leader election
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ (include "weir.config" . | fromYaml).reconciler.leaseName | quote }}]
  verbs: [get, update]
{{- end -}}

{{/* weir creates the Secret with an apply, which is a patch that RBAC can hold to one name. */}}
{{- define "weir.rules.secret" -}}
# The path secret, and self-managed certificates
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "weir.name" . }}-certificates]
  verbs: [get, list, watch, create, patch, update]
{{- end -}}

{{/* weir creates these in the same way. They are no part of the release, so no upgrade or sync resets them. */}}
{{- define "weir.rules.configMaps" -}}
{{- $names := list "weir-audit-history" "weir-status" -}}
{{- if has (include "weir.name" .) $names }}{{ fail (printf "the name %s is taken by a ConfigMap that weir writes: give the release another" (include "weir.name" .)) }}{{ end -}}
# The audit history, and what the commands read
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: {{ toJson $names }}
  verbs: [get, create, patch, update]
{{- end -}}

{{- define "weir.rules.registrations" -}}
# The path and the `caBundle`; the self-test
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [{{ include "weir.name" . }}]
  verbs: [get{{ if include "weir.keepsSecret" . }}, list, watch, patch{{ end }}]
{{- end -}}
