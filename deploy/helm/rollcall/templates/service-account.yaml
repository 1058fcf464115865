apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "rollcall.name" . }}
  labels: {{- include "rollcall.labels" . | nindent 4 }}
  annotations: {{ include "rollcall.textMap" .Values.serviceAccount.annotations }}
