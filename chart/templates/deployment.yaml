{{- /* With the default values this equals deploy/deployment.yaml, which has the comments. */}}
{{- $selector := dict "app.kubernetes.io/name" "towline" }}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- with .Values.image.digest }}
  {{- $image = printf "%s@%s" $image . }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: towline
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) $selector (.Values.commonLabels | default dict) | toJson }}
spec:
  replicas: {{ .Values.replicas }}
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge (dict) $selector (.Values.podLabels | default dict) (.Values.commonLabels | default dict) | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: towline
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          image: {{ quote $image }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args:
            {{- range concat (list "agent" "--listen" ":8080" "--cache-dir" "/cache" "--leader-elect" "--deny-host" "loopback") (.Values.extraArgs | default list) }}
            - {{ toJson . }}
            {{- end }}
            {{- with .Values.clusterName }}
            - {{ printf "--cluster-name=%s" . | toJson }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env: {{ toJson . }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with .Values.resources }}
          resources: {{ toJson . }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cache
              mountPath: /cache
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: cache
          emptyDir: {}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
