{{- $name := include "weir.name" . -}}
# Empty, so that rendering gives the same bytes each time. weir fills it, and an uninstall removes it.
apiVersion: v1
kind: Secret
{{ include "weir.metadata" (list . "-certificates") }}
type: Opaque
{{- if eq .Values.certificates.mode "cert-manager" }}
---
{{- $issuer := .Values.certificates.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" (printf "%s-ca" $name) }}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "weir.metadata" (list . "-self-signed") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "weir.metadata" (list . "-ca") }}
spec:
  isCA: true
  commonName: {{ $name }} CA
  secretName: {{ $name }}-ca
  duration: 43800h0m0s
  privateKey:
    algorithm: ECDSA
    # A renewed CA keeps its key, so what it signed before stays trusted.
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: {{ $name }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "weir.metadata" (list . "-ca") }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "weir.metadata" (list . "") }}
spec:
  secretName: {{ $name }}-tls
  dnsNames:
    - {{ include "weir.host" . }}
  usages: [digital signature, server auth]
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
{{- end }}
