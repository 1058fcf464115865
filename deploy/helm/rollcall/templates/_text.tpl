{{- /* A value as text. Helm reads every number of a values file as a float, which prints as 2e+07. */}}
{{- define "rollcall.text" -}}
{{ if kindIs "float64" . }}{{ toJson . }}{{ else if not (kindIs "invalid" .) }}{{ . }}{{ end }}
{{- end }}

{{- /* A mapping whose values Kubernetes takes only as text, such as annotations. */}}
{{- define "rollcall.textMap" -}}
{{- $texts := dict }}
{{- range $key, $value := . }}{{ $_ := set $texts $key (include "rollcall.text" $value) }}{{ end }}
{{- toJson $texts }}
{{- end }}

{{- define "rollcall.image" -}}
{{- $tag := include "rollcall.text" .Values.image.tag | default .Chart.AppVersion }}
{{- if and (kindIs "float64" .Values.image.tag) (not (regexMatch "^[0-9.]{1,15}$" $tag)) }}
{{- fail (printf "Put image.tag in quotes: YAML reads it as the number %s." $tag) }}
{{- end }}
{{- printf "%s:%s" .Values.image.repository $tag }}
{{- end }}
