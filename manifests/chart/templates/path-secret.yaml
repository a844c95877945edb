{{- with .Values.callers.pathSecret }}
apiVersion: v1
kind: Secret
{{ include "weir.metadata" (list $ "-path") }}
type: Opaque
data:
  secret: {{ b64enc . }}
{{- end }}
