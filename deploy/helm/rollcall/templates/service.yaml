apiVersion: v1
kind: Service
metadata:
  name: {{ include "rollcall.name" . }}
  labels: {{- include "rollcall.labels" . | nindent 4 }}
  annotations: {{ include "rollcall.textMap" .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  {{- with .Values.service.ipFamilyPolicy }}
  ipFamilyPolicy: {{ . }}
  {{- end }}
  selector:
    {{- include "rollcall.selector" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - { name: https, port: 7443, targetPort: https }
    {{- if eq .Values.service.type "ClusterIP" }}
    # Plain HTTP carries tokens, so it does not leave the cluster.
    - { name: http, port: 7480, targetPort: http }
    {{- end }}
{{- if or (.Values.ingress).enabled (and .Values.serviceMonitor.enabled .Values.serviceMonitor.orgTokens) }}
---
# The API for the Ingress and for Prometheus, whatever the type of the other Service.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "rollcall.name" . }}-http
  labels:
    {{- include "rollcall.labels" . | nindent 4 }}
    app.kubernetes.io/component: http
spec:
  selector:
    {{- include "rollcall.selector" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - { name: http, port: 7480, targetPort: http }
{{- end }}
