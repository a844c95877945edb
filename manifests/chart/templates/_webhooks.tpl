{{/* The filter for one of config.staleStatus.resources, from the pieces in files/webhooks.yaml. */}}
{{- define "weir.fieldFilters" -}}
{{- $pieces := index . 0 -}}
{{- $resource := deepCopy (index . 1) -}}
{{- if not (hasKey $resource "neverFalls") }}{{ $_ := set $resource "neverFalls" (list "observedGeneration") }}{{ end -}}
{{- $filters := list -}}
{{- range $invariant := list "neverFalls" "neverCleared" -}}
  {{- range $path := index $resource $invariant -}}
    {{- $path = $path | trimPrefix "." | trimPrefix "status." -}}
    {{- $filter := index $pieces $invariant -}}
    {{- if and (eq $invariant "neverFalls") (eq $path "observedGeneration") }}{{ $filter = $pieces.observedGenerationNeverFalls }}{{ end -}}
    {{- range $side, $field := dict "stored" "oldObject.status" "sent" "object.status" -}}
      {{- $guards := list -}}
      {{- range $key := splitList "." $path -}}
        {{- $guards = append $guards ($pieces.guard | replace "<parent>" $field | replace "<key>" $key) -}}
        {{- $field = $pieces.child | replace "<parent>" $field | replace "<key>" $key -}}
      {{- end -}}
      {{- $filter = $filter | replace (printf "<%s exists>" $side) (join " && " $guards) | replace (printf "<%s>" $side) $field -}}
    {{- end -}}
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

{{/* Takes the configuration and an entry. Fail if it is for any of its rules that is on, and empty if none is on. */}}
{{- define "weir.failurePolicy" -}}
{{- $config := index . 0 -}}
{{- $policies := dig "registration" "failurePolicy" dict $config -}}
{{- $found := list -}}
{{- range $rule, $keys := (index . 1).serves -}}
  {{- if include "weir.isOnSomewhere" (list $config $rule) -}}
    {{- $policy := "" -}}
    {{- range $keys }}{{ $policy = $policy | default (get $policies .) }}{{ end -}}
    {{- $found = append $found $policy -}}
  {{- end -}}
{{- end -}}
{{- if $found }}{{ ternary "Fail" "Ignore" (has "Fail" $found) }}{{ end -}}
{{- end -}}
