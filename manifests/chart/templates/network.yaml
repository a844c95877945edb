apiVersion: v1
kind: Service
{{ include "weir.metadata" (list . "") }}
spec:
  ipFamilyPolicy: {{ .Values.service.ipFamilyPolicy }}
  {{- with .Values.service.ipFamilies }}
  ipFamilies: {{ toJson . }}
  {{- end }}
  selector:
    {{- include "weir.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: {{ .Values.service.port }}
      targetPort: webhook
      protocol: TCP
    - name: ops
      port: {{ .Values.opsPort }}
      targetPort: ops
      protocol: TCP
{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- if $.Values.hostNetwork }}{{ fail "a NetworkPolicy does not protect a pod with hostNetwork: turn one of them off" }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "weir.metadata" (list $ "") }}
spec:
  podSelector:
    matchLabels:
      {{- include "weir.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: {{ $.Values.port }}
          protocol: TCP
      {{- with .webhookFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports:
        - port: {{ $.Values.opsPort }}
          protocol: TCP
      {{- with .metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    {{- .egress | default (list dict) | toYaml | nindent 4 }}
{{- end }}
{{- end }}
