{{/* Short enough that every suffix fits in 63 characters. */}}
{{- define "weir.name" -}}
{{- ternary .Release.Name (printf "%s-weir" .Release.Name) (contains "weir" .Release.Name) | replace "." "-" | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "weir.selector" -}}
app.kubernetes.io/name: weir
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "weir.labels" -}}
{{ include "weir.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{/* Ends with the labels, so that a caller can add more. */}}
{{- define "weir.metadata" -}}
{{- $ := index . 0 -}}
metadata:
  name: {{ include "weir.name" $ }}{{ index . 1 }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "weir.labels" $ | nindent 4 }}
{{- end -}}

{{- define "weir.host" -}}
{{ include "weir.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}
