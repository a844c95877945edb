{{/* The filter for one of config.staleStatus.resources, from the pieces in files/webhooks.yaml. */}}
{{- define "weir.fieldFilters" -}}
{{- $pieces := index . 0 -}}
{{- $resource := deepCopy (index . 1) -}}
{{- if not (hasKey $resource "neverFalls") }}{{ $_ := set $resource "neverFalls" (list "observedGeneration") }}{{ end -}}
{{- $filters := list -}}
{{- range $invariant := list "neverFalls" "neverCleared" -}}
  {{- $byDepth := index $pieces $invariant "byDepth" -}}
  {{- range $path := index $resource $invariant -}}
    {{- $keys := $path | trimPrefix "." | trimPrefix "status." | splitList "." -}}
    {{- if gt (len $keys) (len $byDepth) -}}
      {{- fail (printf "config.staleStatus.resources: %s is more than %d keys deep" $path (len $byDepth)) -}}
    {{- end -}}
    {{- $filter := index $pieces $invariant "byPath" (join "." $keys) | default (index $byDepth (sub (len $keys) 1)) -}}
    {{- range $depth, $key := $keys }}{{ $filter = replace (printf "<key%d>" $depth) $key $filter }}{{ end -}}
    {{- $filters = append $filters $filter -}}
  {{- end -}}
{{- end -}}
{{- join " || " $filters | default "false" -}}
{{- end -}}

{{/* The entries of files/webhooks.yaml, with those for each configured resource filled in. */}}
{{- define "weir.declared" -}}
{{- $data := .Files.Get "files/webhooks.yaml" | fromYaml -}}
{{- $declared := $data.builtIn -}}
{{- range $resource := dig "staleStatus" "resources" list (.Values.config | default dict) -}}
  {{- $fields := include "weir.fieldFilters" (list $data.fieldFilters $resource) -}}
  {{- range $data.forEachResource -}}
    {{- $entry := toRawJson . | replace "<group>" $resource.group | replace "<resource>" $resource.resource -}}
    {{- $declared = append $declared ($entry | replace "<fields>" $fields | fromJson) -}}
  {{- end -}}
{{- end -}}
{{- toJson $declared -}}
{{- end -}}

{{/* Takes the configuration and a rule. Empty if the rule is off in every namespace. */}}
{{- define "weir.isOnSomewhere" -}}
{{- $config := index . 0 -}}
{{- $rule := index . 1 -}}
{{- $modes := $config.modes | default dict -}}
{{- if ne (get $modes $rule | default $modes.default | default "enforce") "off" }}on{{ end -}}
{{- range $config.namespaces -}}
  {{- $local := .modes | default dict -}}
  {{- if ne (get $local $rule | default $local.default | default "off") "off" }}on{{ end -}}
{{- end -}}
{{- end -}}
