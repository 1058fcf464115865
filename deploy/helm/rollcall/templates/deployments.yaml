{{- $name := include "rollcall.name" . }}
{{- $secret := required "Set existingSecret to a Secret with the keys that values.yaml lists." .Values.existingSecret }}
{{- $partitions := int .Values.prober.partitions }}
{{- if or (lt $partitions 1) (gt $partitions 24) }}{{ fail "prober.partitions must be from 1 to 24." }}{{ end }}
{{- $publicUrl := .Values.publicUrl | default (printf "https://%s.%s.svc:7443" $name .Release.Namespace) }}
{{- range $role := list "api" "prober" "notifier" "bridge" }}
{{- $own := index $.Values $role }}
{{- $tls := and (eq $role "api") $.Values.tlsSecret }}
{{- range $partition := until (int ($own.partitions | default 1)) }}
{{- $part := ternary (printf "%s-%d" $role $partition) $role (eq $role "prober") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $part }}
  labels: {{- include "rollcall.labels" $ | nindent 4 }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels:
      {{- include "rollcall.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $part }}
  template:
    metadata:
      labels:
        {{- include "rollcall.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $part }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ $.Values.serviceAccount.mountToken }}
      # A Service named rollcall would otherwise set ROLLCALL_PORT to its own address.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      containers:
        - name: {{ $role }}
          image: {{ printf "%s:%v" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve, --roles, {{ $role }}]
          env:
            {{- range list "DATABASE_URL" "REDIS_URL" "ROLLCALL_ROOT_TOKEN" "ROLLCALL_SEAL_KEYS" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: { name: {{ quote $secret }}, key: {{ . }} }
            {{- end }}
            - { name: ROLLCALL_PUBLIC_URL, value: {{ quote $publicUrl }} }
            {{- if eq $role "prober" }}
            - { name: ROLLCALL_PARTITION_COUNT, value: {{ quote $partitions }} }
            - { name: ROLLCALL_PARTITIONS, value: {{ quote $partition }} }
            {{- end }}
            {{- if $tls }}
            - { name: ROLLCALL_TLS_CERT, value: /etc/rollcall/tls/tls.crt }
            - { name: ROLLCALL_TLS_KEY, value: /etc/rollcall/tls/tls.key }
            {{- end }}
            {{- if $.Values.providerSecret }}
            - { name: ROLLCALL_PROVIDER_FILE, value: /etc/rollcall/providers/providers.yaml }
            {{- end }}
            {{- range $setting, $value := $.Values.settings }}
            - { name: {{ quote $setting }}, value: {{ quote $value }} }
            {{- end }}
          ports:
            - { name: http, containerPort: 7480 }
            {{- if eq $role "api" }}
            - { name: https, containerPort: 7443 }
            {{- end }}
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources: {{ toJson $own.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            {{- if $tls }}
            - { name: tls, mountPath: /etc/rollcall/tls, readOnly: true }
            {{- end }}
            {{- if $.Values.providerSecret }}
            - { name: providers, mountPath: /etc/rollcall/providers, readOnly: true }
            {{- end }}
      volumes:
        {{- if $tls }}
        - { name: tls, secret: { secretName: {{ quote $.Values.tlsSecret }} } }
        {{- end }}
        {{- if $.Values.providerSecret }}
        - { name: providers, secret: { secretName: {{ quote $.Values.providerSecret }} } }
        {{- end }}
{{- end }}
{{- end }}
