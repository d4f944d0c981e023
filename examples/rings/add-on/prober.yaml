# It names no namespace, so it goes into that of each kubeconfig's context.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prober
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: prober
  template:
    metadata:
      labels:
        app.kubernetes.io/name: prober
    spec:
      containers:
        - name: prober
          image: prom/blackbox-exporter:v0.25.0
          readinessProbe:
            httpGet: {path: /-/healthy, port: 9115}
