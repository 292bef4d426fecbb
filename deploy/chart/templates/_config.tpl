{{/*
Reads the few settings that the chart needs from the provider's config, in every spelling that the
provider accepts. Templates return only text, so mappings and lists come back as JSON.
*/}}

{{- define "hetzner-autoscaler.config.root" -}}
{{- $config := required "config is missing: start from values-example.yaml, or use --set-file config=config.yaml" .Values.config -}}
{{- if kindIs "string" $config -}}
  {{- if regexMatch "(?m)^[^#\\s%-][\\s\\S]*^---\\s[\\s\\S]*^[^#\\s-]" $config -}}
    {{- fail "config must be one YAML document, since the autoscaler's flags are derived from it" -}}
  {{- end -}}
  {{- $config = fromYaml $config -}}
  {{- with $config.Error }}{{ fail (print "config is not a YAML mapping: " .) }}{{ end -}}
{{- end -}}
{{- if hasKey $config "apiVersion" -}}
  {{- fail "config must be in the provider's own format, not a KSail file or another manifest" -}}
{{- end -}}
{{- include "hetzner-autoscaler.config.section" $config -}}
{{- end -}}

{{/* A mapping with its keys folded, and without those that have no value. */}}
{{- define "hetzner-autoscaler.config.section" -}}
{{- $section := dict -}}
{{- range $key, $value := . -}}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $section (include "hetzner-autoscaler.config.fold" $key) $value }}{{ end -}}
{{- end -}}
{{- toJson $section -}}
{{- end -}}

{{- define "hetzner-autoscaler.config.fold" -}}
{{- regexReplaceAll "[^a-z0-9]" (lower (toString .)) "" -}}
{{- end -}}

{{/* From a list of the config and folded keys. Not empty if a pool or one of its schedules has one of them. */}}
{{- define "hetzner-autoscaler.config.inAnyPool" -}}
{{- $keys := rest . -}}
{{- range $stated := (first .).pools -}}
  {{- $pool := include "hetzner-autoscaler.config.section" $stated | fromJson -}}
  {{- range prepend ($pool.schedules | default list) $pool -}}
    {{- $section := include "hetzner-autoscaler.config.section" . | fromJson -}}
    {{- range $keys }}{{ if get $section . }}true{{ end }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* "true" or "false". An absent value is false. */}}
{{- define "hetzner-autoscaler.config.toggle" -}}
{{- regexMatch "^(true|t|yes|y|on|enabled|1)$" (toString . | trim | lower) -}}
{{- end -}}

{{/* Milliseconds, from a list of the key and its value. */}}
{{- define "hetzner-autoscaler.config.milliseconds" -}}
{{- $text := last . | toString | trim | lower -}}
{{- $term := "\\d+(\\.\\d+)?\\s*(ms|d|h|m|s)\\s*" -}}
{{- if not (regexMatch (printf "^(0|(%s)+)$" $term) $text) -}}
  {{- fail (printf "config.%s: %q is not a duration; write it with units, as in 10m or 1h30m" (first .) $text) -}}
{{- end -}}
{{- $units := dict "d" 86400000 "h" 3600000 "m" 60000 "s" 1000 "ms" 1 -}}
{{- $total := 0.0 -}}
{{- range regexFindAll $term $text -1 -}}
  {{- $total = addf $total (mulf (regexFind "[\\d.]+" .) (get $units (regexFind "[a-z]+" .))) -}}
{{- end -}}
{{- round $total 0 | int64 -}}
{{- end -}}

{{/* Go's spelling of so many milliseconds. */}}
{{- define "hetzner-autoscaler.config.duration" -}}
{{- $rest := int64 . -}}
{{- $text := "" -}}
{{- range list (list "h" 3600000) (list "m" 60000) (list "s" 1000) (list "ms" 1) -}}
  {{- if ge $rest (last .) }}{{ $text = print $text (div $rest (last .)) (first .) }}{{ end -}}
  {{- $rest = mod $rest (last .) -}}
{{- end -}}
{{- $text | default "0s" -}}
{{- end -}}

{{/* A number from 0 to 1, which may be written as a percentage. */}}
{{- define "hetzner-autoscaler.config.share" -}}
{{- $text := toString . | trim -}}
{{- divf (regexFind "[\\d.]+" $text) (hasSuffix "%" $text | ternary 100 1) -}}
{{- end -}}

{{/* Fails on a label's or taint's value that Helm did not keep as text. From a list of path and value. */}}
{{- define "hetzner-autoscaler.config.checkText" -}}
{{- $path := first . -}}
{{- $value := last . -}}
{{- if kindIs "map" $value -}}
  {{- range $key, $child := $value }}{{ include "hetzner-autoscaler.config.checkText" (list (print $path "." $key) $child) }}{{ end -}}
{{- else if kindIs "slice" $value -}}
  {{- range $index, $child := $value }}{{ include "hetzner-autoscaler.config.checkText" (list (printf "%s[%d]" $path $index) $child) }}{{ end -}}
{{- else if and (not (kindIs "string" $value)) (not (kindIs "invalid" $value)) (regexMatch "(?i)labels\\.|taints\\[\\d+\\]\\.value$" $path) -}}
  {{- fail (printf "%s: Helm has read this as %v, which may not be what was typed; put it in quotes" $path $value) -}}
{{- end -}}
{{- end -}}
