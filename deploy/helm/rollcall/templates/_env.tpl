{{- /* The variables of one pod, each named once. Takes root, role and partition. */}}
{{- define "rollcall.env" -}}
{{- $values := .root.Values }}
{{- $secret := required "Set existingSecret to a Secret with the keys that values.yaml lists." $values.existingSecret }}
{{- $service := printf "https://%s.%s.svc:7443" (include "rollcall.name" .root) .root.Release.Namespace }}
{{- $texts := dict "ROLLCALL_HOST" "::" "ROLLCALL_PUBLIC_URL" $service }}
{{- if ($values.ingress).enabled }}
{{- /* Clients see the Ingress's certificate, so kubeconfigs must not name Rollcall's own CA. */}}
{{- $_ := set $texts "ROLLCALL_TLS_CA" "system" }}
{{- $_ := set $texts "ROLLCALL_PUBLIC_URL" (printf "https://%s" $values.ingress.host) }}
{{- end }}
{{- with $values.publicUrl }}{{ $_ := set $texts "ROLLCALL_PUBLIC_URL" . }}{{ end }}
{{- if and (eq .role "prober") $values.prober.location }}
{{- $_ := set $texts "ROLLCALL_LOCATION" $values.prober.location }}
{{- end }}
{{- if and (eq .role "prober") $values.prober.partitions }}
{{- $_ := set $texts "ROLLCALL_PARTITION_COUNT" $values.prober.partitions }}
{{- $_ := set $texts "ROLLCALL_PARTITIONS" .partition }}
{{- end }}
{{- if and (eq .role "api") $values.tlsSecret }}
{{- $_ := set $texts "ROLLCALL_TLS_CERT" "/etc/rollcall/tls/tls.crt" }}
{{- $_ := set $texts "ROLLCALL_TLS_KEY" "/etc/rollcall/tls/tls.key" }}
{{- end }}
{{- if $values.providerSecret }}
{{- $_ := set $texts "ROLLCALL_PROVIDER_FILE" "/etc/rollcall/providers/providers.yaml" }}
{{- end }}
{{- range $name, $value := $values.settings }}{{ $_ := set $texts $name $value }}{{ end }}

{{- $env := dict }}
{{- range list "DATABASE_URL" "REDIS_URL" "ROLLCALL_ROOT_TOKEN" "ROLLCALL_SEAL_KEYS" }}
{{- $_ := set $env . (dict "name" . "valueFrom" (dict "secretKeyRef" (dict "name" (include "rollcall.text" $secret) "key" .))) }}
{{- end }}
{{- range $name, $value := $texts }}
{{- $_ := set $env $name (dict "name" $name "value" (include "rollcall.text" $value)) }}
{{- end }}
{{- range $values.extraEnv }}{{ $_ := unset $env .name }}{{ end }}
{{- range $env }}
- {{ toJson . }}
{{- end }}
{{- /* Last and in their order, so that they can refer to the others as $(NAME). */}}
{{- range $values.extraEnv }}
- {{ toJson (ternary (dict "name" .name "value" (include "rollcall.text" .value)) . (hasKey . "value")) }}
{{- end }}
{{- end }}
