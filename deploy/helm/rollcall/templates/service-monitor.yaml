{{- if .Values.serviceMonitor.enabled }}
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
  labels: {{ merge (include "rollcall.labels" . | fromYaml) .Values.serviceMonitor.labels | toJson }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "rollcall.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - { port: http, path: /metrics, interval: {{ quote .Values.serviceMonitor.interval }} }
{{- end }}
