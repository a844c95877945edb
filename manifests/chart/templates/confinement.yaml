{{- /* RBAC cannot narrow a patch to some fields. These policies do, for weir's account alone. */ -}}

{{- /* CEL: two maps are equal, but for some keys. It takes the two expressions and the keys. */ -}}
{{- define "weir.sameBut" -}}
{{- $new := index . 0 }}{{ $old := index . 1 }}{{ $free := slice . 2 | toJson | replace "\"" "'" -}}
{{ $new }}.all(k, k in {{ $free }} || (k in {{ $old }} && {{ $new }}[k] == {{ $old }}[k])) && {{ $old }}.all(k, k in {{ $free }} || k in {{ $new }})
{{- end -}}

{{- /* src/cluster/annotations.rs knows a refusal of this one by its name. */ -}}
{{- define "weir.confinement.annotations-only" -}}
matchConstraints:
  resourceRules:
    - {apiGroups: [flink.apache.org], apiVersions: ["*"], operations: [UPDATE], resources: [flinkdeployments], scope: "*"}
validations:
  - message: >-
      weir's account may change only annotations. If weir sent this, a mutating webhook changed the patch,
      which could have restarted the job
    expression: >-
      {{ include "weir.sameBut" (list "variables.sent" "variables.stored" "metadata") }} &&
      {{ include "weir.sameBut" (list "variables.sent.metadata" "variables.stored.metadata" "annotations" "managedFields" "resourceVersion") }}
  - message: weir's account may change only the annotations that weir sets
    expression: >-
      [variables.sent.metadata.?annotations.orValue({})].all(sent,
      [variables.stored.metadata.?annotations.orValue({})].all(stored,
      {{ include "weir.sameBut" (list "sent" "stored" "weir.dev/adaptive-scheduler" "weir.dev/adaptive-scheduler-reason" "weir.dev/added-scheduler" "weir.dev/formerly-added-scheduler" "weir.dev/observed-scheduler" "weir.dev/crash-loop") }}))
{{- end -}}

{{- define "weir.confinement.registration" -}}
{{- $client := list "w.clientConfig" "o.clientConfig" "service" -}}
{{- if eq .Values.certificates.mode "self-managed" }}{{ $client = append $client "caBundle" }}{{ end -}}
matchConstraints:
  resourceRules:
    - apiGroups: [admissionregistration.k8s.io]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
      scope: "*"
validations:
  - message: weir's account may only fill in what weir keeps in its registration
    expression: >-
      {{ include "weir.sameBut" (list "variables.sent.metadata" "variables.stored.metadata" "generation" "managedFields" "resourceVersion") }} &&
      variables.sent.?webhooks.orValue([]).map(w, w.name) == variables.stored.?webhooks.orValue([]).map(o, o.name) &&
      variables.sent.?webhooks.orValue([]).all(w, variables.stored.webhooks.all(o, o.name != w.name || (
      {{ include "weir.sameBut" (list "w" "o" "clientConfig") }} &&
      {{ include "weir.sameBut" $client }} &&
      (w.clientConfig.?service == o.clientConfig.?service
      {{- if include "weir.makesPathSecret" . }} || (
      {{ include "weir.sameBut" (list "w.clientConfig.service" "o.clientConfig.service" "path") }} &&
      o.clientConfig.service.?path.orValue('/generated/').contains('/generated/') &&
      w.clientConfig.service.?path.orValue('').matches(
      (request.kind.kind.startsWith('Mutating') ? '^/mutate' : '^/validate') + '/generated/[0-9a-f]{48}$'))
      {{- end }}))))
{{- end -}}

{{- /* The key is missing after `helm upgrade --reuse-values` from a release without it. */ -}}
{{- if and (dig "admissionPolicy" true .Values.rbac) (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
{{- range $subject := list "annotations-only" "registration" }}
{{- $name := printf "%s-%s" (include "weir.name" $) $subject }}
{{- $policy := include (print "weir.confinement." $subject) $ | fromYaml }}
{{- /* The defaults, but left out they show as drift in a server-side apply of this atomic field. */}}
{{- $_ := merge $policy.matchConstraints (dict "matchPolicy" "Equivalent" "namespaceSelector" dict "objectSelector" dict) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "weir.labels" $ | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConditions:
    - name: weirs-account
      expression: request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:{{ include "weir.name" $ }}'
  variables:
    - {name: sent, expression: dyn(object)}
    - {name: stored, expression: dyn(oldObject)}
  {{- toYaml $policy | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "weir.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
