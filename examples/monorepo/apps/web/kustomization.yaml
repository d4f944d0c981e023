# Each folder is rendered by the engine that its files call for.
resources:
  - deployment.yaml
replicas:
  - {name: web, count: 2}
