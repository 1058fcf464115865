{{- $name := include "rollcall.name" . }}
{{- $partitions := int .Values.prober.partitions }}
{{- $partitioned := not (kindIs "invalid" .Values.prober.partitions) }}
{{- if and $partitioned (or (lt $partitions 1) (gt $partitions 24)) }}{{ fail "prober.partitions must be from 1 to 24." }}{{ end }}
{{- /* An upgrade with --reuse-values lacks the defaults that values.yaml has gained since. */}}
{{- $security := .Values.podSecurityContext | default (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) }}
{{- /* OpenShift gives each project its own range of ids, and refuses any other. */}}
{{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- $security = mergeOverwrite (dict "runAsUser" 1000 "runAsGroup" 1000) $security }}
{{- end }}
{{- range $role := list "api" "prober" "notifier" "bridge" }}
{{- $own := index $.Values $role }}
{{- $preStop := int (dig "preStopSeconds" (ternary 5 0 (eq $role "api")) $own) }}
{{- $tls := and (eq $role "api") $.Values.tlsSecret }}
{{- range $partition := until (int ($own.partitions | default 1)) }}
{{- $part := ternary (printf "%s-%d" $role $partition) $role (and $partitioned (eq $role "prober")) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $part }}
  labels: {{- include "rollcall.labels" $ | nindent 4 }}
spec:
  replicas: {{ ternary (ternary 1 2 $partitioned) $own.replicas (kindIs "invalid" $own.replicas) }}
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
      securityContext: {{ toJson $security }}
      {{- /* A prober hands its clusters over before it stops, for 2 minutes at most. */}}
      terminationGracePeriodSeconds: {{ add (ternary 150 30 (eq $role "prober")) $preStop }}
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ include "rollcall.textMap" $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      containers:
        - name: {{ $role }}
          image: {{ include "rollcall.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve, --roles, {{ $role }}]
          env: {{- include "rollcall.env" (dict "root" $ "role" $role "partition" $partition) | trim | nindent 12 }}
          envFrom: {{ toJson $.Values.extraEnvFrom }}
          {{- with $preStop }}
          # Requests still arrive until every balancer has heard that the pod is going.
          lifecycle:
            preStop: { exec: { command: [sleep, {{ quote . }}] } }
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
            {{- range $.Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- if $tls }}
        - { name: tls, secret: { secretName: {{ quote $.Values.tlsSecret }} } }
        {{- end }}
        {{- if $.Values.providerSecret }}
        - { name: providers, secret: { secretName: {{ quote $.Values.providerSecret }} } }
        {{- end }}
        {{- range $.Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
{{- end }}
