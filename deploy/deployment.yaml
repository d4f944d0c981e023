apiVersion: apps/v1
kind: Deployment
metadata:
  name: towline
  namespace: towline-system
  labels:
    app.kubernetes.io/name: towline
spec:
  replicas: 1
  # The old pod leads until a new one has stayed ready for 10 s. A standby is ready, so neither waits for the other.
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels:
      app.kubernetes.io/name: towline
  template:
    metadata:
      labels:
        app.kubernetes.io/name: towline
    spec:
      serviceAccountName: towline
      nodeSelector:
        kubernetes.io/os: linux
      # The user is the image's, or the one that OpenShift assigns.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          image: towline:0.1.0
          args: [agent, --listen, ':8080', --cache-dir, /cache, --leader-elect, --deny-host, loopback]
          ports:
            - name: http
              containerPort: 8080
          # On a busy node the process can need longer to start than the liveness probe allows.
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
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cache
              mountPath: /cache
      volumes:
        - name: cache
          emptyDir: {}
