{{- if .Values.serviceMonitor.enabled }}
{{- $labels := merge (include "rollcall.labels" . | fromYaml) .Values.serviceMonitor.labels | include "rollcall.textMap" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "rollcall.name" . }}-metrics
  labels:
    {{- include "rollcall.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  # A process that is not ready is the one whose metrics are wanted most.
  publishNotReadyAddresses: true
  selector: {{- include "rollcall.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 7480, targetPort: http }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "rollcall.name" . }}
  labels: {{ $labels }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "rollcall.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - { port: http, path: /metrics, interval: {{ quote .Values.serviceMonitor.interval }} }
{{- if .Values.serviceMonitor.orgTokens }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "rollcall.name" . }}-orgs
  labels: {{ $labels }}
spec:
  selector:
    matchLabels:
      {{- include "rollcall.selector" . | nindent 6 }}
      app.kubernetes.io/component: http
  endpoints:
    {{- range $org, $token := .Values.serviceMonitor.orgTokens }}
    {{- $remedy := printf "Give serviceMonitor.orgTokens.%s the name and the key of a Secret." $org }}
    - port: http
      path: /v1/metrics
      interval: {{ quote $.Values.serviceMonitor.interval }}
      authorization:
        credentials: { name: {{ required $remedy $token.name | quote }}, key: {{ required $remedy $token.key | quote }} }
      # Every replica gives the same answer. Made alike, they are one target and no cluster counts twice.
      relabelings:
        - { action: replace, targetLabel: __address__, replacement: "{{ include "rollcall.name" $ }}-http.{{ $.Release.Namespace }}.svc:7480" }
        - { action: replace, targetLabel: instance, replacement: {{ quote $org }} }
        - { action: labeldrop, regex: pod }
    {{- end }}
{{- end }}
{{- end }}
