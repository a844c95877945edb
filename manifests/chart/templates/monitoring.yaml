{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "weir.metadata" (list $ "") }}
  {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  # Makes the job "weir", whatever the release is called. The alerts rely on that.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "weir.selector" $ | nindent 6 }}
  endpoints:
    - port: ops
      path: /metrics
{{- end }}
{{- end }}
{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "weir.metadata" (list $ "") }}
  {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- $scoped := printf "job=\"weir\", namespace=%q" $.Release.Namespace }}
  {{- $runbook := printf "runbook_url: %s" (.runbookUrl | default "docs/runbook.md") }}
  {{- $.Files.Get "files/alerts.yaml" | replace "job=\"weir\"" $scoped | replace "runbook_url: docs/runbook.md" $runbook | trim | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "weir.metadata" (list $ "-dashboard") }}
  {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  weir.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
