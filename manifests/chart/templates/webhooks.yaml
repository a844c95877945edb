{{- $name := include "weir.name" . -}}
{{- $config := include "weir.config" . | fromYaml -}}
{{- $settings := $config.registration | default dict -}}
{{- $policies := $settings.failurePolicy | default dict -}}
{{- $declared := include "weir.declared" . | fromJsonArray -}}

{{- $mayFail := list -}}
{{- range $declared }}{{ range $rule, $keys := .serves }}{{ if $keys }}{{ $mayFail = append $mayFail $rule | uniq }}{{ end }}{{ end }}{{ end -}}
{{- range $rule, $policy := omit $policies "default" -}}
  {{- if and (eq $policy "Fail") (not (has $rule $mayFail)) -}}
    {{- fail (printf "config.registration.failurePolicy: %s cannot be Fail; only %s can" $rule (join ", " $mayFail)) -}}
  {{- end -}}
{{- end -}}

{{- $exempt := append ($settings.exemptNamespaces | default (list "kube-system")) .Release.Namespace | uniq | sortAlpha -}}
{{- $selector := list (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $exempt) -}}
{{- with $settings.onlyNamespaces -}}
  {{- $selector = append $selector (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" .) -}}
{{- end -}}

{{- range $kind := list "ValidatingWebhookConfiguration" "MutatingWebhookConfiguration" }}
{{- $webhooks := list -}}
{{- range $declared -}}
  {{- $policy := include "weir.failurePolicy" (list $config .) -}}
  {{- $isProbe := not .serves -}}
  {{- if $isProbe }}{{ $policy = "Ignore" }}{{ end -}}
  {{- if and (eq .kind $kind) $policy -}}
    {{- $webhook := .webhook -}}
    {{- $client := dict "service" (dict "namespace" $.Release.Namespace "name" $name "port" $.Values.service.port) -}}
    {{- /* weir fills in a path with its own secret. Each upgrade would reset one that the chart rendered. */ -}}
    {{- if not (include "weir.makesPathSecret" $) -}}
      {{- $_ := set $client.service "path" (list .path $.Values.callers.pathSecret | compact | join "/") -}}
    {{- end -}}
    {{- if eq $.Values.certificates.mode "files" -}}
      {{- $pem := required "certificates.mode=files needs certificates.files.caBundle" $.Values.certificates.files.caBundle -}}
      {{- $_ := set $client "caBundle" (include "weir.publicPem" (list "certificates.files.caBundle" $pem) | b64enc) -}}
    {{- end -}}
    {{- $_ := set $webhook "clientConfig" $client -}}
    {{- $_ := set $webhook "namespaceSelector" (dict "matchExpressions" (deepCopy $selector)) -}}
    {{- if $isProbe -}}
      {{- /* weir sends its probe to kube-public, which every cluster has. */ -}}
      {{- $_ := set (first $webhook.namespaceSelector.matchExpressions) "values" (without $exempt "kube-public") -}}
    {{- end -}}
    {{- $_ := set $webhook "timeoutSeconds" ($settings.timeoutSeconds | default $webhook.timeoutSeconds) -}}
    {{- $_ := set $webhook "failurePolicy" $policy -}}
    {{- $twin := dict -}}
    {{- if not (dig "filters" true $settings) -}}
      {{- /* Without their filters, two webhooks with the same rules would send each write twice. */ -}}
      {{- $_ := unset $webhook "matchConditions" -}}
      {{- range $webhooks }}{{ if deepEqual .rules $webhook.rules }}{{ $twin = . }}{{ end }}{{ end -}}
    {{- end -}}
    {{- if not $twin -}}
      {{- $webhooks = append $webhooks $webhook -}}
    {{- else if eq $policy "Fail" -}}
      {{- $_ := set $twin "failurePolicy" "Fail" -}}
    {{- end -}}
  {{- end -}}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  labels:
    {{- include "weir.labels" $ | nindent 4 }}
  annotations:
    {{- /* Otherwise AKS rewrites each namespaceSelector, and Helm 4 fails the next upgrade with a conflict. */}}
    admissions.enforcer/disabled: "true"
  {{- if ne $.Values.certificates.mode "self-managed" }}
    {{- /* Keeps the pods from before a change of mode from putting their own caBundle back. */}}
    weir.dev/foreign-ca-bundle: "true"
  {{- end }}
  {{- if eq $.Values.certificates.mode "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  {{- toYaml $webhooks | nindent 2 }}
{{- end }}
