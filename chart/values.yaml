image:
  repository: towline
  # Default: the chart's appVersion.
  tag: ''
  # sha256:..., which decides what is pulled, whatever the tag.
  digest: ''
  # Default: as Kubernetes chooses.
  pullPolicy: ''
# Each as {name: SECRET}.
imagePullSecrets: []

# What notifications call this cluster, such as prod-eu.
clusterName: ''

# One replica leads, and the others stand by.
replicas: 1
# To use more than 1Gi of memory, also put --memory-limit into extraArgs.
resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { memory: 1Gi }

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ''

# For every object, and for the pods.
commonLabels: {}
podLabels: {}
podAnnotations: {}
serviceAnnotations: {}
serviceAccountAnnotations: {}

# More flags for `towline agent`, such as --webhook-secret-file=/webhook/secret.
extraArgs: []
# These three are written as in a pod.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
