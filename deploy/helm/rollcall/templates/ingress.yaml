{{- if (.Values.ingress).enabled }}
{{- $host := required "Set ingress.host to the name at which clients reach Rollcall." .Values.ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "rollcall.name" . }}
  labels: {{- include "rollcall.labels" . | nindent 4 }}
  annotations: {{ include "rollcall.textMap" .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  # Requests carry tokens, so TLS is not optional.
  tls:
    - hosts: [{{ quote $host }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "rollcall.name" . }}-http, port: { name: http } }
{{- end }}
