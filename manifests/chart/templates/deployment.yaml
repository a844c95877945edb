{{- $name := include "weir.name" . -}}
{{- $selfManaged := eq .Values.certificates.mode "self-managed" -}}
{{- if and .Values.hostNetwork (has 10250 (list (int .Values.port) (int .Values.opsPort))) -}}
{{- fail "with hostNetwork, port 10250 is the kubelet's: set `port` to one that is free on the nodes, such as 10260" -}}
{{- end -}}
{{- if eq (int .Values.port) (int .Values.opsPort) }}{{ fail "`port` and `opsPort` must differ" }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "weir.metadata" (list . "") }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* A pod that holds a node's port leaves no room there for its successor. */}}
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  # Time for a new pod to get calls before an old one stops.
  minReadySeconds: 5
  selector:
    matchLabels:
      {{- include "weir.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "weir.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- $checksum := printf "%s%s" (include "weir.config" .) .Values.callers.pathSecret | sha256sum }}
        {{- /* Each ReplicaSet carries its own files, so a bad value cannot stop an old pod when it restarts. */}}
        {{- $own := dict "checksum/config" $checksum "weir.dev/config" (include "weir.config" . | printf "%s\n") }}
        {{- with .Values.callers.clientCA }}
        {{- $_ := set $own "weir.dev/client-ca" (include "weir.publicPem" (list "callers.clientCA" .)) }}
        {{- end }}
        {{- merge $own .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service named weir would otherwise add WEIR_* variables, which weir reads as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 55 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "weir.selector" $ | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
        {{- end }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: weir
          {{- with .Values.image }}
          {{- $tag := .tag | default $.Chart.AppVersion }}
          {{- if not (kindIs "string" $tag) }}{{ $tag = int64 $tag }}{{ end }}
          image: {{ print .repository (ternary (print ":" $tag) (print "@" .digest) (empty .digest)) | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - serve
            - --listen=[::]:{{ .Values.port }}
            - --ops-listen=[::]:{{ .Values.opsPort }}
            - --config=/etc/weir/config/config.yaml
            - --drain-seconds={{ .Values.drainSeconds }}
            - --audit-history={{ .Release.Namespace }}
            - --tls-registration={{ $name }}
            {{- if $selfManaged }}
            - --tls-secret={{ .Release.Namespace }}/{{ $name }}-certificates
            - --tls-host={{ include "weir.host" . }}
            {{- else }}
            - --tls-cert=/etc/weir/tls/tls.crt
            - --tls-key=/etc/weir/tls/tls.key
            {{- end }}
            {{- if .Values.callers.clientCA }}
            - --client-ca=/etc/weir/config/client-ca.crt
            {{- end }}
            {{- if .Values.callers.pathSecret }}
            - --path-secret-file=/etc/weir/path/secret
            {{- end }}
            {{- if include "weir.makesPathSecret" . }}
            - --path-secret-in={{ .Release.Namespace }}/{{ $name }}-certificates
            {{- end }}
            {{- if not .Values.reconciler.enabled }}
            - --no-reconciler
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.name
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.port }}
              protocol: TCP
            - name: ops
              containerPort: {{ .Values.opsPort }}
              protocol: TCP
          readinessProbe:
            httpGet:
              path: /readyz
              port: ops
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: ops
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/weir/config
              readOnly: true
            {{- if not $selfManaged }}
            - name: tls
              mountPath: /etc/weir/tls
              readOnly: true
            {{- end }}
            {{- if .Values.callers.pathSecret }}
            - name: path
              mountPath: /etc/weir/path
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          downwardAPI:
            items:
              - path: config.yaml
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.annotations['weir.dev/config']
              {{- if .Values.callers.clientCA }}
              - path: client-ca.crt
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.annotations['weir.dev/client-ca']
              {{- end }}
        {{- if eq .Values.certificates.mode "cert-manager" }}
        - name: tls
          secret:
            secretName: {{ $name }}-tls
        {{- else if not $selfManaged }}
        - name: tls
          secret:
            secretName: {{ required "certificates.mode=files needs certificates.files.secretName" .Values.certificates.files.secretName | quote }}
        {{- end }}
        {{- if .Values.callers.pathSecret }}
        - name: path
          secret:
            secretName: {{ $name }}-path
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "weir.metadata" (list . "") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "weir.selector" . | nindent 6 }}
