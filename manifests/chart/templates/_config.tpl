{{/* The configuration file: `config`, with `trial` applied and kube-system exempt. */}}
{{- define "weir.config" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- if .Values.trial -}}
  {{- $_ := set $config "modes" ($config.modes | default dict) -}}
  {{- if not (hasKey $config.modes "default") }}{{ $_ := set $config.modes "default" "warn" }}{{ end -}}
{{- end -}}
{{- range $scope := append (values ($config.namespaces | default dict)) $config -}}
  {{- range $rule, $mode := $scope.modes -}}
    {{- if not $mode -}}
      {{- $_ := set $scope.modes $rule "off" -}}
    {{- else if and $.Values.trial (eq $mode "enforce") -}}
      {{- $_ := set $scope.modes $rule "warn" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- with $config.registration -}}
  {{- if hasKey . "exemptNamespaces" }}{{ $_ := set . "exemptNamespaces" (append .exemptNamespaces "kube-system" | uniq) }}{{ end -}}
  {{- if has $.Release.Namespace (.onlyNamespaces | default list) -}}
    {{- fail (printf "weir's own namespace is exempt, so it cannot guard %s: install it into another" $.Release.Namespace) -}}
  {{- end -}}
{{- end -}}
{{- $_ := set $config "reconciler" (merge ($config.reconciler | default dict) (dict "leaseName" (include "weir.name" .))) -}}
{{- toYaml $config -}}
{{- end -}}

{{/* Also with callers.clientCA: a change of path would cut off the old pods, even if the new ones never start. */}}
{{- define "weir.makesPathSecret" -}}
{{- if not .Values.callers.pathSecret }}yes{{ end -}}
{{- end -}}

{{/* Empty if weir has nothing to keep in its Secret, or to fill into its registration. */}}
{{- define "weir.keepsSecret" -}}
{{- if or (include "weir.makesPathSecret" .) (eq .Values.certificates.mode "self-managed") }}yes{{ end -}}
{{- end -}}

{{/* Takes a value's name and its PEM text, which must be fit to stand in a ConfigMap. */}}
{{- define "weir.publicPem" -}}
{{- $pem := index . 1 | trimPrefix "\ufeff" | replace "\r" "" | trim -}}
{{- if contains "PRIVATE KEY" $pem }}{{ fail (printf "%s holds a private key; give only the CA's certificate" (first .)) }}{{ end -}}
{{- if not (contains "-----BEGIN CERTIFICATE-----" $pem) }}{{ fail (printf "%s needs a certificate in PEM, not a file name or base64: use --set-file" (first .)) }}{{ end -}}
{{- printf "%s\n" $pem -}}
{{- end -}}
