{{- /* The pods of older releases mount this ConfigMap, and need it until an upgrade has replaced them. */ -}}
apiVersion: v1
kind: ConfigMap
{{ include "weir.metadata" (list . "") }}
  annotations:
    kubernetes.io/description: A copy to read. Editing it changes nothing, because each pod has its own in its annotations.
data:
  config.yaml: |
    {{- include "weir.config" . | nindent 4 }}
  {{- with .Values.callers.clientCA }}
  client-ca.crt: {{ include "weir.publicPem" (list "callers.clientCA" .) | quote }}
  {{- end }}
{{- with .Values.callers.pathSecret }}
---
apiVersion: v1
kind: Secret
{{ include "weir.metadata" (list $ "-path") }}
type: Opaque
data:
  secret: {{ b64enc . }}
{{- end }}
