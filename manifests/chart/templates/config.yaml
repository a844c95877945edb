apiVersion: v1
kind: ConfigMap
{{ include "weir.metadata" (list . "") }}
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
