apiVersion: v1
kind: Service
metadata:
  name: {{ include "rollcall.name" . }}
  labels: {{- include "rollcall.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "rollcall.selector" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - { name: https, port: 7443, targetPort: https }
    {{- if eq .Values.service.type "ClusterIP" }}
    # Plain HTTP carries tokens, so it does not leave the cluster.
    - { name: http, port: 7480, targetPort: http }
    {{- end }}
